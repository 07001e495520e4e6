//! Real servers on loopback, for Greenlight's tests, demo and benchmarks.

pub mod tls;
