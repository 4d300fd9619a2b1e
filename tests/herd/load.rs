//! Twenty agents exchange 10,000 messages while their servers are killed at random.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use gitfixture::needs_tmux;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rustix::process::Signal;
use serde_json::{Value, json};

use super::client::Client;
use super::pasture::{Pasture, text};
use crate::support::processes::send;
use crate::support::{SHEPHERD, column};

const AGENTS: usize = 20;
const MESSAGES_EACH: usize = 500;
const MESSAGES_PER_TASK: usize = 50;

/// The servers that may be killed. Each is taken off before it is reaped.
type Victims = Mutex<Vec<u32>>;

/// A member of the herd, who starts a new server whenever the last has been killed.
struct Member<'a> {
    pasture: &'a Pasture,
    victims: &'a Victims,
    id: &'a str,
    client: Option<Client>,
}

#[derive(Default)]
struct Diary {
    accepted: Vec<String>,
    received: Vec<Value>,
    /// Each task, with every outcome that was reported for it.
    outcomes: BTreeMap<String, HashSet<String>>,
}

impl Member<'_> {
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        loop {
            let client = self.client.get_or_insert_with(|| {
                let mut command = self.pasture.command(SHEPHERD);
                command.env("SHEPHERD_AGENT_ID", self.id);
                let client = Client::start(command);
                self.victims.lock().unwrap().push(client.server.id());
                client
            });
            match client.try_call(tool, arguments.clone()) {
                Some(result) if result["isError"] == false => {
                    return result["structuredContent"].clone();
                }
                Some(refusal) => panic!("{refusal}"),
                None => self.hang_up(),
            }
        }
    }

    fn hang_up(&mut self) {
        let pid = self.client.as_ref().map(|it| it.server.id());
        self.victims.lock().unwrap().retain(|it| Some(*it) != pid);
        self.client = None;
    }

    fn work(&mut self, agents: &[String]) -> Diary {
        let (mut diary, pasture, id) = (Diary::default(), self.pasture, self.id);
        let mut peers = agents.iter().filter(|it| *it != id).cycle();
        for round in 0..MESSAGES_EACH / MESSAGES_PER_TASK {
            let task = self.pasture.delegate(self.id, "work");
            self.pasture.parent(&["watch", &task]);
            for number in (0..MESSAGES_PER_TASK).map(|it| round * MESSAGES_PER_TASK + it) {
                let sent = self.call(
                    "shepherd_message",
                    json!({ "target": peers.next(), "message": number.to_string() }),
                );
                diary.accepted.push(text(&sent["messageId"]));
                if number % 10 == 0 {
                    let inbox = self.call("shepherd_inbox", json!({}));
                    diary
                        .received
                        .extend_from_slice(inbox["messages"].as_array().unwrap());
                }
            }
            // Two processes race to settle it, in different ways.
            let reports = std::thread::scope(|scope| {
                let rival = scope.spawn(|| {
                    pasture.agent(id, &["done", &task, "--summary", "rival", "--blocked"])
                });
                [
                    self.call("shepherd_done", json!({ "taskId": task, "summary": "own" })),
                    rival.join().unwrap(),
                ]
            });
            diary
                .outcomes
                .insert(task, reports.iter().map(outcome).collect());
        }
        self.hang_up();
        diary
    }
}

fn outcome(report: &Value) -> String {
    format!("{}: {}", text(&report["state"]), text(&report["summary"]))
}

/// Gives the number of kills.
fn kill_until(is_over: &AtomicBool, victims: &Victims) -> usize {
    let (mut random, mut kills) = (TestRng::deterministic_rng(RngAlgorithm::ChaCha), 0);
    while !is_over.load(Ordering::Relaxed) {
        std::thread::sleep(Duration::from_millis(random.random_range(0..300)));
        let mut victims = victims.lock().unwrap();
        if let alive @ 1.. = victims.len() {
            send(
                victims.swap_remove(random.random_range(0..alive)),
                Signal::KILL,
            );
            kills += 1;
        }
    }
    kills
}

needs_tmux!(
    #[test]
    fn no_accepted_message_is_lost_and_no_task_settles_twice() {
        let mut pasture = Pasture::new();
        pasture.enter("{home}");
        let agents: Vec<_> = (0..AGENTS).map(|_| pasture.spawn("idle")).collect();
        let (victims, is_over) = (Victims::default(), AtomicBool::new(false));
        let (diaries, kills) = std::thread::scope(|scope| {
            let killer = scope.spawn(|| kill_until(&is_over, &victims));
            let members = agents.iter().map(|id| Member {
                pasture: &pasture,
                victims: &victims,
                id,
                client: None,
            });
            let workers: Vec<_> = members
                .map(|mut member| {
                    let agents = &agents;
                    scope.spawn(move || member.work(agents))
                })
                .collect();
            let diaries: Vec<_> = workers.into_iter().map(|it| it.join()).collect();
            is_over.store(true, Ordering::Relaxed);
            (
                diaries.into_iter().map(Result::unwrap).collect::<Vec<_>>(),
                killer.join().unwrap(),
            )
        });
        println!("{kills} servers were killed");
        assert!(kills > 0);

        let mut delivered = HashSet::new();
        for (agent, diary) in agents.iter().zip(&diaries) {
            let (rest, mut last_from) =
                (pasture.agent(agent, &["inbox", "--all"]), BTreeMap::new());
            for message in diary
                .received
                .iter()
                .chain(rest["messages"].as_array().unwrap())
            {
                if message["kind"] == "message" && delivered.insert(text(&message["messageId"])) {
                    let number: usize = text(&message["message"]).parse().unwrap();
                    assert!(
                        last_from.insert(text(&message["from"]), number) <= Some(number),
                        "out of order"
                    );
                }
            }
        }
        let accepted: HashSet<_> = diaries.iter().flat_map(|it| it.accepted.clone()).collect();
        assert_eq!(accepted.len(), 10_000);
        assert_eq!(accepted.difference(&delivered).count(), 0, "lost");

        let mut outcomes: BTreeMap<_, _> = diaries.into_iter().flat_map(|it| it.outcomes).collect();
        let completions = &pasture.parent(&["inbox", "--all"])["messages"];
        for (task, announced) in column(completions, "taskId")
            .into_iter()
            .zip(column(completions, "message"))
        {
            assert_eq!(
                outcomes.remove(task),
                Some([announced.to_owned()].into()),
                "settled twice"
            );
        }
        assert_eq!(outcomes.len(), 0, "never announced");
    }
);
