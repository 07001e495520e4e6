//! Paths inside a repository. They are bytes, as in git.

use std::fmt;

use super::Invalid;

/// A path from the repository's root, with no slash at either end. The root is empty.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RepoPath(Vec<u8>);

impl RepoPath {
    /// Reads a path as people type it: `./apps//web/` is `apps/web`, and `.` is the root.
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        if text.contains('\\') {
            return Err(Invalid(format!("{text:?} has a backslash; git separates folders with /")));
        }
        let mut names = text.trim().split('/').filter(|name| !matches!(*name, "" | "."));
        names.try_fold(Self::default(), |path, name| match name {
            ".." => Err(Invalid(format!("{text:?} has \"..\"; write the path from the repository's root"))),
            name => Ok(path.child(name.as_bytes())),
        })
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn child(&self, name: &[u8]) -> Self {
        Self(if self.is_root() { name.to_vec() } else { [&self.0, name].join(&b'/') })
    }

    pub fn join(&self, relative: &Self) -> Self {
        if relative.is_root() { self.clone() } else { self.child(&relative.0) }
    }

    pub fn names(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.0.split(|&byte| byte == b'/').filter(|name| !name.is_empty())
    }

    /// The folder that holds this path; the root has none.
    pub fn parent(&self) -> Option<Self> {
        let end = self.0.iter().rposition(|&byte| byte == b'/').unwrap_or(0);
        (!self.is_root()).then(|| Self(self.0[..end].to_vec()))
    }

    /// Whether `other` is this path or lies under it.
    pub fn contains(&self, other: &Self) -> bool {
        other.bytes_below(self).is_some()
    }

    /// This path as seen from `folder`, if it lies there.
    pub fn relative_to(&self, folder: &Self) -> Option<Self> {
        self.bytes_below(folder).map(|rest| Self(rest.to_vec()))
    }

    fn bytes_below(&self, folder: &Self) -> Option<&[u8]> {
        let rest = self.0.strip_prefix(folder.as_bytes())?;
        if folder.is_root() || rest.is_empty() { Some(rest) } else { rest.strip_prefix(b"/") }
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(&self.0))
    }
}

impl fmt::Debug for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> RepoPath {
        RepoPath::parse(text).unwrap()
    }

    #[test]
    fn spellings_of_a_folder_are_equal() {
        for spelling in ["./apps/web", "/apps//web/", "apps/web\n"] {
            assert_eq!(path(spelling), path("apps/web"));
        }
        assert!(path(".").is_root());
        assert!(RepoPath::parse("apps/../web").is_err());
    }

    #[test]
    fn a_folder_holds_whole_names_only() {
        assert!(path("apps/web").contains(&path("apps/web/a.yaml")));
        assert!(!path("apps/web").contains(&path("apps/web2/a.yaml")));
        assert_eq!(path("apps/web/a.yaml").relative_to(&path("apps")), Some(path("web/a.yaml")));
    }
}
