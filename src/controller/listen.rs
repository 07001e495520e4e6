//! The addresses that the controller listens on, and its probes.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::Context;
use axum::{Router, http::StatusCode, routing::get};
use tokio::net::TcpListener;

/// Binds `host:port`, or `:port` for every address. `0` turns the listener off.
pub async fn bind(flag: &str, address: &str) -> anyhow::Result<Option<TcpListener>> {
    let address = address.trim();
    let bound = match address.strip_prefix(':').map(str::parse::<u16>) {
        _ if address == "0" => return Ok(None),
        Some(Ok(port)) => match TcpListener::bind((Ipv6Addr::UNSPECIFIED, port)).await {
            Err(error) if error.kind() != io::ErrorKind::AddrInUse => {
                TcpListener::bind((Ipv4Addr::UNSPECIFIED, port)).await
            }
            bound => bound,
        },
        _ => TcpListener::bind(address).await,
    };
    bound.map(Some).with_context(|| format!("cannot listen on {address:?}; choose another address with --{flag}"))
}

pub fn probes(is_ready: Arc<AtomicBool>) -> Router {
    let ready = move || async move {
        match is_ready.load(Ordering::Relaxed) {
            true => (StatusCode::OK, "ok\n"),
            false => (StatusCode::SERVICE_UNAVAILABLE, "the first lists from the API server are not in yet\n"),
        }
    };
    Router::new().route("/healthz", get(async || "ok\n")).route("/readyz", get(ready))
}
