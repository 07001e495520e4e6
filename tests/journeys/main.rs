//! Journeys.

mod forge;
