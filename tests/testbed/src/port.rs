//! Free loopback ports that stay ours while a server restarts.

use std::{
    fmt,
    net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket},
    ops::Range,
};

use anyhow::{Context, Result};

/// Below the ports that the kernel gives to outgoing connections.
const CANDIDATES: Range<u16> = 12_000..32_000;
const ATTEMPTS: usize = 1_000;

/// A TCP port. Holding the UDP port of the same number keeps other testbeds, in any process, from choosing it.
pub(crate) struct Port {
    address: SocketAddr,
    _claim: UdpSocket,
}

impl Port {
    pub(crate) fn free() -> Result<Port> {
        let claim = |_| {
            let address = SocketAddr::from((Ipv4Addr::LOCALHOST, fastrand::u16(CANDIDATES)));
            let claim = UdpSocket::bind(address).ok()?;
            TcpListener::bind(address).ok().map(|_| Port { address, _claim: claim })
        };
        (0..ATTEMPTS).find_map(claim).context("no free port on 127.0.0.1; is the loopback interface up?")
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }

    pub(crate) fn number(&self) -> u16 {
        self.address.port()
    }
}

impl fmt::Display for Port {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(formatter)
    }
}
