//! `hydrator.metadata`, as a file in a proposal and as a git note on one.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::tree::Folder;
use crate::model::{Git, GitError, Invalid, RepoPath, Sha, text};

pub const FILE_NAME: &str = "hydrator.metadata";
/// It holds one commit message and a few references.
const MAX_BYTES: usize = 1 << 20;
const MAX_BODY_CHARS: usize = 10_000;

/// The source commit that a proposal was made from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Metadata {
    #[serde(rename = "drySha", alias = "drySHA")]
    pub release: Sha,
    #[serde(flatten)]
    pub about: About,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub references: Option<Vec<Reference>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct About {
    #[serde(rename = "repoURL")]
    pub repo_url: Option<String>,
    pub author: Option<String>,
    pub date: Option<String>,
    pub subject: Option<String>,
    pub body: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reference {
    pub commit: Option<ReferencedCommit>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReferencedCommit {
    pub sha: Option<String>,
    #[serde(flatten)]
    pub about: About,
}

impl Metadata {
    pub fn parse(bytes: &[u8]) -> Result<Self, Invalid> {
        let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        serde_json::from_slice(json).map_err(|error| Invalid(error.to_string()))
    }

    /// The file in `folder`: absent, invalid or read.
    pub fn in_folder(git: &dyn Git, folder: Folder) -> Result<Option<Result<Self, Invalid>>, GitError> {
        folder.file(git, &file_path())?.map(|file| Self::in_blob(git, file.id)).transpose()
    }

    /// The release that `folder` names, if it names one readably.
    pub fn release_in(git: &dyn Git, folder: Folder) -> Result<Option<Sha>, GitError> {
        Ok(Self::in_folder(git, folder)?.and_then(Result::ok).map(|metadata| metadata.release))
    }

    /// The release in the note on `commit`. `notes` is the tip of the notes ref. An invalid note is no note.
    pub fn noted(git: &dyn Git, notes: Sha, commit: Sha) -> Result<Option<Sha>, GitError> {
        let (digits, root) = (commit.to_string(), Folder::root(git, notes)?);
        let mut folder = RepoPath::default();
        let mut rest = digits.as_bytes();
        // Git spreads many notes over folders named for pairs of leading digits.
        loop {
            if let Some(note) = root.file(git, &folder.child(rest))? {
                return Ok(Self::in_blob(git, note.id)?.ok().map(|note| note.release));
            }
            let Some((pair, tail)) = rest.split_at_checked(2) else { return Ok(None) };
            (folder, rest) = (folder.child(pair), tail);
            if root.entry(git, &folder)?.is_none() {
                return Ok(None);
            }
        }
    }

    /// Describes a commit of this repository as a hydrator would.
    pub fn of_commit(git: &dyn Git, release: Sha, repo_url: &str) -> Result<Self, GitError> {
        let commit = git.commit(release)?;
        let (subject, body) = subject_and_body(&commit.message);
        let about = About {
            repo_url: Some(repo_url.into()),
            author: Some(format!("{} <{}>", commit.author_name, commit.author_email)),
            date: Some(commit.time.to_rfc3339()),
            subject: Some(subject.into()),
            body: Some(text::cut(body, MAX_BODY_CHARS)),
        };
        Ok(Self { release, about, references: None })
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }

    fn in_blob(git: &dyn Git, blob: Sha) -> Result<Result<Self, Invalid>, GitError> {
        match git.blob(blob, MAX_BYTES) {
            Err(GitError::Refused(why)) => Ok(Err(Invalid(why))),
            bytes => Ok(Self::parse(&bytes?)),
        }
    }
}

impl About {
    /// The date in any of git's spellings. It is only ever shown, so one that cannot be read is left out.
    pub fn time(&self) -> Option<DateTime<Utc>> {
        let date = self.date.as_ref()?.trim();
        let rfc3339 = DateTime::parse_from_rfc3339(date).ok().map(|date| date.timestamp());
        DateTime::from_timestamp(rfc3339.or_else(|| Some(gix_date::parse(date, None).ok()?.seconds))?, 0)
    }
}

pub fn file_path() -> RepoPath {
    RepoPath::default().child(FILE_NAME.as_bytes())
}

pub fn subject_and_body(message: &str) -> (&str, &str) {
    let (subject, body) = message.trim().split_once('\n').unwrap_or((message, ""));
    (subject.trim(), body.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_as_people_save_it_reads_as_the_clean_one() {
        let clean = format!(r#"{{"drySha":"{}","date":"2027-01-04T06:00:00Z"}}"#, "ab".repeat(20));
        let clean = Metadata::parse(clean.as_bytes()).unwrap();
        for date in ["Mon Jan 4 07:00:00 2027 +0100", "2027-01-04 07:00:00 +0100", "Mon, 4 Jan 2027 06:00:00 +0000"] {
            let saved = format!(
                "\u{feff}{{\r\n\"drySha\": \"{}\",\r\n\"date\": \"{date}\", \"body\": null, \"commands\": []\r\n}}\r\n",
                "AB".repeat(20)
            );
            let saved = Metadata::parse(saved.as_bytes()).unwrap();
            assert_eq!((saved.release, saved.about.time()), (clean.release, clean.about.time()), "{date}");
        }
    }

    #[test]
    fn a_file_without_a_whole_sha_says_so() {
        assert!(Metadata::parse(b"{}").unwrap_err().0.contains("drySha"));
        assert!(Metadata::parse(br#"{"drySha":"abc1234"}"#).unwrap_err().0.contains("40 or 64"));
    }

    #[test]
    fn a_file_that_is_too_long_or_too_deep_is_invalid() {
        let git = crate::git::InMemory::new();
        for (text, words) in [(" ".repeat(MAX_BYTES + 1), "more than the limit"), (r#"{"a":"#.repeat(200), "recursion")]
        {
            let Invalid(why) = Metadata::in_blob(&git, git.write_blob(text.as_bytes())).unwrap().unwrap_err();
            assert!(why.contains(words), "{why}");
        }
    }
}
