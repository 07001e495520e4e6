//! Each test runs itself again as a child, which starts a server and then ends badly.

use std::{path::Path, process::Stdio};

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::TcpStream,
    process::Command,
};

use crate::{
    port::Port,
    scratch,
    server::{Ready, Server},
    wait::{PATIENCE, within},
};

const CHILD: &str = "GREENLIGHT_TESTBED_CHILD";
const MARK: &str = "started: ";

/// Leaks the server, as a static would, and panics when its input ends.
async fn be_the_child() -> Result<()> {
    let (dir, port, peers) = (scratch("child")?.keep(), Port::free()?, Port::free()?);
    let etcd = crate::cluster::etcd_command(&crate::Tools::install().await?, &dir, &port, &peers);
    let server = Server::new("etcd", etcd, &dir, Ready::Listens(port.address()))?;
    server.start().await?;
    std::mem::forget(server);
    println!("{MARK}{port} {}", dir.parent().context("no root")?.display());
    std::io::read_to_string(std::io::stdin())?;
    panic!("a failing test");
}

async fn leaves_nothing(test: &str, signal: Option<Signal>) -> Result<()> {
    if std::env::var_os(CHILD).is_some() {
        return be_the_child().await;
    }
    let mut command = Command::new(std::env::current_exe()?);
    command.args([test, "--nocapture"]).env(CHILD, "1").process_group(0);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let mut lines = BufReader::new(child.stdout.take().context("no output")?).lines();
    let started = loop {
        if let Some((_, started)) = lines.next_line().await?.context("the child ended early")?.split_once(MARK) {
            break started.to_owned();
        }
    };
    let (address, root) = started.split_once(' ').context("no folder")?;
    assert!(Path::new(root).exists() && TcpStream::connect(address).await.is_ok());

    if let Some(signal) = signal {
        kill_process_group(Pid::from_raw(child.id().context("no pid")?.try_into()?).context("no pid")?, signal)?;
    }
    assert!(!child.wait().await?.success());
    within(PATIENCE, "the clean-up", async || {
        ensure!(TcpStream::connect(address).await.is_err(), "the server still listens");
        ensure!(!Path::new(root).exists(), "the folder is still there");
        Ok(())
    })
    .await
}

#[tokio::test]
async fn ctrl_c_leaves_nothing() -> Result<()> {
    leaves_nothing("ctrl_c_leaves_nothing", Some(Signal::INT)).await
}

#[tokio::test]
async fn a_failed_test_leaves_nothing() -> Result<()> {
    leaves_nothing("a_failed_test_leaves_nothing", None).await
}
