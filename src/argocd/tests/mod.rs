//! Stories told to the index and the judge.
