//! An assignment's life, as a pure state machine. Every change to an assignment goes through
//! `after`.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ids::MessageId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "TaskOutcome")]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Completed,
    Failed,
    Blocked,
    TimedOut,
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[schemars(rename = "TaskState")]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    Running,
    Waiting,
    #[serde(untagged)]
    Settled(Outcome),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Lifecycle {
    /// With the requests that have no reply yet.
    Open(BTreeSet<MessageId>),
    Settled(Outcome),
}

/// What an agent can say of its own assignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Claim {
    Success,
    Failure,
    Blocked,
}

/// There is no event for idleness, so idleness can complete nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Event {
    Asked(MessageId),
    /// The reply came, or never can.
    Resolved(MessageId),
    Done {
        by_owner: bool,
        claim: Claim,
    },
    PaneDied,
    DeadlinePassed,
    Closed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Refusal {
    NotOwner,
    Unanswered(MessageId),
    Settled(Outcome),
}

impl Lifecycle {
    pub fn state(&self) -> State {
        match self {
            Self::Open(requests) if requests.is_empty() => State::Running,
            Self::Open(_) => State::Waiting,
            Self::Settled(outcome) => State::Settled(*outcome),
        }
    }

    pub fn is_open(&self) -> bool {
        matches!(self, Self::Open(_))
    }

    pub fn after(&self, event: &Event) -> Result<Self, Refusal> {
        let mut requests = match (self, event) {
            (
                _,
                Event::Done {
                    by_owner: false, ..
                },
            ) => return Err(Refusal::NotOwner),
            (Self::Settled(outcome), Event::Asked(_)) => return Err(Refusal::Settled(*outcome)),
            (Self::Settled(_), _) => return Ok(self.clone()),
            (Self::Open(requests), _) => requests.clone(),
        };
        let outcome = match event {
            Event::Asked(request) => {
                requests.insert(request.clone());
                return Ok(Self::Open(requests));
            }
            Event::Resolved(request) => {
                requests.remove(request);
                return Ok(Self::Open(requests));
            }
            Event::Done { claim, .. } => match (claim, requests.pop_first()) {
                (Claim::Success, Some(request)) => return Err(Refusal::Unanswered(request)),
                (Claim::Success, None) => Outcome::Completed,
                (Claim::Failure, _) => Outcome::Failed,
                (Claim::Blocked, _) => Outcome::Blocked,
            },
            Event::PaneDied => Outcome::Failed,
            Event::DeadlinePassed => Outcome::TimedOut,
            Event::Closed => Outcome::Cancelled,
        };
        Ok(Self::Settled(outcome))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn events() -> impl Strategy<Value = Vec<Event>> {
        let request = || prop::sample::select(Vec::from([(); 3].map(|()| MessageId::fresh())));
        let requests = request();
        let claim = prop::sample::select(&[
            Claim::Success,
            Claim::Success,
            Claim::Failure,
            Claim::Blocked,
        ]);
        let event = prop_oneof![
            6 => requests.clone().prop_map(Event::Asked),
            9 => requests.prop_map(Event::Resolved),
            5 => (any::<bool>(), claim).prop_map(|(by_owner, claim)| Event::Done { by_owner, claim }),
            1 => prop::sample::select(vec![Event::PaneDied, Event::DeadlinePassed, Event::Closed]),
        ];
        prop::collection::vec(event, 0..24)
    }

    /// Whether, in `history`, some request's last mention is its asking.
    fn is_unanswered(history: &[Event]) -> bool {
        history.iter().enumerate().any(|(position, event)| {
            matches!(event, Event::Asked(id) if !history[position..].contains(&Event::Resolved(id.clone())))
        })
    }

    /// The manual's rules, read off the whole history.
    fn expected(history: &[Event]) -> State {
        let settles = |(position, event): (usize, &Event)| match event {
            Event::Done {
                by_owner: true,
                claim: Claim::Success,
            } => (!is_unanswered(&history[..position])).then_some(Outcome::Completed),
            Event::Done {
                by_owner: true,
                claim: Claim::Blocked,
            } => Some(Outcome::Blocked),
            Event::Done { by_owner: true, .. } | Event::PaneDied => Some(Outcome::Failed),
            Event::DeadlinePassed => Some(Outcome::TimedOut),
            Event::Closed => Some(Outcome::Cancelled),
            _ => None,
        };
        match history.iter().enumerate().find_map(settles) {
            Some(outcome) => State::Settled(outcome),
            None if is_unanswered(history) => State::Waiting,
            None => State::Running,
        }
    }

    proptest! {
        #![proptest_config(Config {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn the_first_settlement_wins_and_repeats_are_harmless(history in events()) {
            let mut assignment = Lifecycle::Open(BTreeSet::new());
            for (position, event) in history.iter().enumerate() {
                if let Ok(next) = assignment.after(event) {
                    prop_assert_eq!(next.after(event), Ok(next.clone()));
                    assignment = next;
                }
                prop_assert_eq!(assignment.state(), expected(&history[..=position]));
            }
        }
    }
}
