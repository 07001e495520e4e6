//! Programs that run to their end.

use std::{process::Stdio, time::Duration};

use anyhow::{Context, Result, ensure};
use tokio::{io::AsyncWriteExt, process::Command};

const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Feeds `input` to the command and returns what it printed. A failure carries its error output.
pub(crate) async fn output(command: &mut Command, input: &[u8]) -> Result<String> {
    let shown = {
        let command = command.as_std();
        format!("{} {:?}", command.get_program().display(), command.get_args().collect::<Vec<_>>())
    };
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn().with_context(|| format!("cannot run {shown}"))?;
    let mut stdin = child.stdin.take().context("no pipe to the child")?;
    let feed = async move { stdin.write_all(input).await };
    let (fed, output) = tokio::time::timeout(TIME_LIMIT, async { tokio::join!(feed, child.wait_with_output()) })
        .await
        .with_context(|| format!("{shown} did not finish"))?;
    let output = output?;
    ensure!(output.status.success(), "{shown}: {}: {}", output.status, String::from_utf8_lossy(&output.stderr).trim());
    fed?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
