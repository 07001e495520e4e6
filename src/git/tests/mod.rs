//! The mirror against the `git` program as a host.
