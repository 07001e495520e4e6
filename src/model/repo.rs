//! Two names for a repository: the address that we call, and what all of its addresses have in common.

use std::{fmt, sync::Arc};

/// The HTTPS address of a repository, ending in `.git`. It holds no credentials.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CloneUrl(Arc<str>);

impl CloneUrl {
    /// Hosts ignore case in these names, so two spellings give one URL, and with it one set of checks.
    pub fn new(domain: &str, owner: &str, name: &str) -> Self {
        Self(format!("https://{domain}/{owner}/{name}.git").to_lowercase().into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The repository's page.
    pub fn web(&self) -> &str {
        self.0.strip_suffix(".git").unwrap_or(&self.0)
    }

    pub fn id(&self) -> RepoId {
        RepoId::of(&self.0)
    }
}

impl fmt::Display for CloneUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Host and path, whatever the scheme, user, port, case, `.git` or trailing slash.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RepoId(Box<str>);

impl RepoId {
    pub fn of(url: &str) -> Self {
        let url = url.trim().to_lowercase();
        let (authority, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
            // The scp form, `git@host:owner/name`.
            None => url.split_once([':', '/']).unwrap_or((&url, "")),
        };
        let host = authority.rsplit_once('@').map_or(authority, |(_, host)| host);
        let host = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(host, _)| host);
        // Hosts that serve SSH on port 443 do so under these names.
        let host = host.strip_prefix("ssh.").or_else(|| host.strip_prefix("altssh.")).unwrap_or(host);
        let path = path.trim_matches('/');
        Self(format!("{host}/{}", path.strip_suffix(".git").unwrap_or(path)).into())
    }
}

impl fmt::Display for RepoId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_a_repository_are_equal() {
        let id = CloneUrl::new("git.example.com:3443", "Acme", "shop").id();
        for url in [
            "https://git.example.com/acme/shop",
            "http://bot:secret@Git.Example.com:8080/ACME/shop.git/ ",
            "git@git.example.com:acme/shop.git",
            "ssh://git@ssh.git.example.com:443/acme/shop",
        ] {
            assert_eq!(RepoId::of(url), id, "{url}");
        }
        assert_ne!(RepoId::of("https://git.example.com/acme/shop2"), id);
    }
}
