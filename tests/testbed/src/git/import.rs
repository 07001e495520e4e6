//! Commits and tags as input for `git fast-import`, which needs no work tree. Each stream prints the new id.

pub(crate) const AUTHOR: &str = "Developer <developer@example.com>";

/// One change in a commit.
#[derive(Clone, Debug)]
pub enum Edit {
    /// `mode` is git's: `0o100644`, `0o100755`, or `0o120000` for a symbolic link.
    Write {
        path: String,
        mode: u32,
        content: Vec<u8>,
    },
    Submodule {
        path: String,
        commit: String,
    },
    /// A file or a whole folder.
    Remove(String),
    /// Only in a commit on a notes ref.
    Note {
        commit: String,
        text: String,
    },
}

impl Edit {
    pub fn write(path: &str, content: impl AsRef<[u8]>) -> Edit {
        Edit::Write { path: path.to_owned(), mode: 0o100_644, content: content.as_ref().to_vec() }
    }

    pub fn remove(path: &str) -> Edit {
        Edit::Remove(path.to_owned())
    }

    fn encode(&self) -> Vec<u8> {
        match self {
            Edit::Write { path, mode, content } => with_data(&format!("M {mode:o} inline {}", quote(path)), content),
            Edit::Submodule { path, commit } => format!("M 160000 {commit} {}\n", quote(path)).into(),
            Edit::Remove(path) => format!("D {}\n", quote(path)).into(),
            Edit::Note { commit, text } => with_data(&format!("N inline {commit}"), text.as_bytes()),
        }
    }
}

pub(super) fn commit(parent: Option<&str>, message: &str, edits: &[Edit]) -> Vec<u8> {
    let header = format!("commit refs/drafts/{}\nmark :1\ncommitter {AUTHOR} now", fastrand::u64(..));
    let mut stream = with_data(&header, format!("{message}\n").as_bytes());
    stream.extend(parent.map(|parent| format!("from {parent}\n")).unwrap_or_default().bytes());
    stream.extend(edits.iter().flat_map(Edit::encode));
    stream.extend(b"\nget-mark :1\n");
    stream
}

pub(super) fn tag(name: &str, commit: &str) -> Vec<u8> {
    let mut stream = with_data(&format!("tag {name}\nmark :1\nfrom {commit}\ntagger {AUTHOR} now"), name.as_bytes());
    stream.extend(b"get-mark :1\n");
    stream
}

fn with_data(command: &str, data: &[u8]) -> Vec<u8> {
    [format!("{command}\ndata {}\n", data.len()).as_bytes(), data, b"\n"].concat()
}

fn quote(path: &str) -> String {
    format!("\"{}\"", path.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
