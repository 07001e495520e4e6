//! Runs the engine on a thread of its own, since it reads mirrors from disk, and starts the calls that it asks for.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use chrono::Utc;
use kube::Client;
use tokio::{
    runtime::Handle,
    sync::{mpsc, oneshot},
};

use super::{cluster, hosts::Connections};
use crate::{
    engine::{Command, Engine, Input, Settings},
    forge::webhook::Delivery,
    git::Cache,
    model::{HostError, HostFault, Moment, Now},
};

/// Watches wait when the engine is this far behind, which bounds what is held in between.
const CAPACITY: usize = 256;

pub enum Message {
    Input(Input),
    /// With the way to say whether it was properly signed.
    Delivery(Delivery, oneshot::Sender<bool>),
    Stop,
}

#[derive(Clone)]
pub struct Inbox(mpsc::Sender<Message>);

impl Inbox {
    pub fn new() -> (Self, mpsc::Receiver<Message>) {
        let (sender, receiver) = mpsc::channel(CAPACITY);
        (Self(sender), receiver)
    }

    /// Without an engine the process is ending, and the message no longer matters.
    pub async fn post(&self, message: Message) {
        let _ = self.0.send(message).await;
    }

    pub async fn send(&self, input: Input) {
        self.post(Message::Input(input)).await;
    }

    pub async fn deliver(self, delivery: Delivery) -> bool {
        let (reply, is_signed) = oneshot::channel();
        self.post(Message::Delivery(delivery, reply)).await;
        is_signed.await.unwrap_or(true)
    }
}

pub struct Driver {
    pub runtime: Handle,
    pub client: Client,
    pub inbox: Inbox,
    pub is_ready: Arc<AtomicBool>,
}

impl Driver {
    /// Blocks until told to stop.
    pub fn run(self, mut messages: mpsc::Receiver<Message>, cache: Cache, settings: Settings) {
        let _context = self.runtime.enter();
        let start = Instant::now();
        let now = || Now { moment: Moment(start.elapsed()), date: Utc::now() };
        let mut engine = Engine::new(Connections::new(cache), settings, Utc::now());
        let mut batch = Vec::new();
        loop {
            let deadline = engine.wake_at().and_then(|at| start.checked_add(at.0));
            self.runtime.block_on(async {
                let receive = messages.recv_many(&mut batch, CAPACITY);
                match deadline {
                    Some(deadline) => _ = tokio::time::timeout_at(deadline.into(), receive).await,
                    None => _ = receive.await,
                }
            });
            // All that has arrived is taken in before anything is decided.
            batch.extend(std::iter::from_fn(|| messages.try_recv().ok()).take(CAPACITY));
            for message in batch.drain(..) {
                match message {
                    Message::Input(input) => engine.take(input, now()),
                    Message::Delivery(delivery, reply) => _ = reply.send(engine.deliver(&delivery, now().moment)),
                    Message::Stop => return,
                }
            }
            for command in engine.step(now()) {
                self.start(command, &engine.hosts);
            }
            self.is_ready.store(engine.is_ready(), Ordering::Relaxed);
        }
    }

    fn start(&self, command: Command, connections: &Connections) {
        let (client, inbox) = (self.client.clone(), self.inbox.clone());
        match command {
            Command::Call(job) => {
                let connection = connections.get(&job.link).cloned();
                self.runtime.spawn(async move {
                    let outcome = match connection {
                        Some(connection) => connection.call(&job.call).await,
                        None => Err(HostError::new(HostFault::Denied, "the credential is gone")),
                    };
                    inbox.send(Input::Called(job, outcome)).await;
                })
            }
            Command::WriteStatus(write) => self.runtime.spawn(async move {
                let worked = cluster::write_status(client, &write).await;
                inbox.send(Input::StatusWritten(write, worked)).await;
            }),
            Command::ReadSecret(key) => self.runtime.spawn(async move {
                let read = cluster::read_secret(client, &key).await;
                inbox.send(Input::SecretRead(key, read)).await;
            }),
        };
    }
}
