//! The annotation `argocd.argoproj.io/manifest-generate-paths`, read and matched as Argo CD does.

use globset::GlobBuilder;

use crate::model::RepoPath;

/// The annotation's entries from the repository's root, which is the empty path. Relative ones start at `folder`.
pub(super) fn from_root(annotation: &str, folder: &str) -> Vec<String> {
    let resolve = |entry: &str| {
        let base = if entry.starts_with('/') { "" } else { folder };
        let mut names = Vec::new();
        for name in base.split('/').chain(entry.split('/')) {
            match name {
                "" | "." => {}
                ".." => drop(names.pop()),
                name => names.push(name),
            }
        }
        names.join("/")
    };
    annotation.split(';').map(str::trim).filter(|entry| !entry.is_empty()).map(resolve).collect()
}

/// Whether Argo CD takes a change to `file` as a change under `paths`: it lies in one of them, or its whole path
/// matches one as a pattern. No paths at all means that every file counts.
pub fn touches(paths: &[String], file: &RepoPath) -> bool {
    let file = file.to_string();
    let lies_in = |path: &str| file.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    paths.is_empty() || paths.iter().any(|path| path.is_empty() || lies_in(path) || matches_pattern(path, &file))
}

/// Go's `filepath.Match`: no wildcard crosses a slash, `**` is `*`, and braces are plain text.
fn matches_pattern(pattern: &str, file: &str) -> bool {
    if !pattern.contains(['*', '?', '[', '\\']) {
        return false;
    }
    let mut pattern: Vec<char> = pattern.replace('{', "[{]").replace('}', "[}]").chars().collect();
    pattern.dedup_by(|next, previous| *next == '*' && *previous == '*');
    let glob = GlobBuilder::new(&String::from_iter(pattern)).literal_separator(true).backslash_escape(true).build();
    // A set reports a pattern that is too large to compile, where a single matcher would panic.
    glob.and_then(|glob| globset::GlobSetBuilder::new().add(glob).build()).is_ok_and(|set| set.is_match(file))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_are_resolved_from_the_source_folder_or_the_root() {
        let paths = from_root(". ; ../base;; /shared/*.yaml ;../../../..", "apps/web/");
        assert_eq!(paths, ["apps/web", "apps/base", "shared/*.yaml", ""]);
    }

    #[test]
    fn a_file_counts_if_it_lies_in_a_path_or_matches_one_whole() {
        for (path, file, expected) in [
            ("apps/web", "apps/web/deep/a.yaml", true),
            ("apps/web", "apps/web2/a.yaml", false),
            ("apps/a.yaml", "apps/a.yaml", true),
            ("", "a.yaml", true),
            ("shared/*.yaml", "shared/a.yaml", true),
            ("shared/*", "shared/deep/a.yaml", false),
            ("shared/**", "shared/deep/a.yaml", false),
            ("shared/**/a.yaml", "shared/deep/a.yaml", true),
            ("v[0-9]/?.yaml", "v1/a.yaml", true),
            ("{a,b}*", "a.yaml", false),
            ("[", "a.yaml", false),
        ] {
            assert_eq!(touches(&[path.into()], &RepoPath::parse(file).unwrap()), expected, "{path} {file}");
        }
    }
}
