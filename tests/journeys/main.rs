//! Journeys.

mod forge;
mod git;
