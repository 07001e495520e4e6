//! Whether this process may act, and the fence that holds every write to that.

use std::{future::poll_fn, pin::pin, task::Poll};

use tokio::{sync::watch, time::Instant};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Role {
    /// With the address of the leader's webhook port, if it is known.
    Standby(Option<String>),
    /// Until then, unless the Lease is renewed. Without an election, for good.
    Leader(Option<Instant>),
}

pub type Roles = watch::Receiver<Role>;

impl Role {
    pub fn may_act(&self) -> bool {
        matches!(self, Self::Leader(until) if until.is_none_or(|until| Instant::now() < until))
    }

    /// Returns whether the term was extended. One that has run out stays so: the calls that were dropped at its end
    /// will never be answered.
    pub fn extend(&mut self, until: Instant) -> bool {
        let may_act = self.may_act();
        if may_act {
            *self = Self::Leader(Some(until));
        }
        may_act
    }
}

/// Drops `work` once the process may no longer act. The clock is read before each step, since a process that wakes
/// from a freeze can run a waiting call before the task that notices the lost Lease.
pub async fn fenced(role: Roles, work: impl Future<Output = ()>) {
    let mut work = pin!(work);
    poll_fn(|context| {
        let may_act = role.borrow().may_act();
        if may_act { work.as_mut().poll(context) } else { Poll::Ready(()) }
    })
    .await;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_renewal_does_not_revive_the_term() {
        let later = Instant::now() + std::time::Duration::from_secs(3600);
        let (mut running, mut ended) = (Role::Leader(Some(later)), Role::Leader(Some(Instant::now())));
        assert!(running.extend(later));
        assert!(!ended.extend(later) && !ended.may_act());
    }

    #[tokio::test]
    async fn work_takes_no_step_after_the_term_has_run_out() {
        let (role, roles) = watch::channel(Role::Leader(None));
        let mut steps = 0;
        fenced(roles, async {
            steps += 1;
            role.send_replace(Role::Leader(Some(Instant::now())));
            tokio::task::yield_now().await;
            steps += 1;
        })
        .await;
        assert_eq!(steps, 1);
    }
}
