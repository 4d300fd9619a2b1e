//! One command, and what must be true whatever befalls it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::process::{Command, Output};

use gitfixture::{Fixture, Variant};
use serde::Deserialize;

use super::calls::Call;
use super::disk;
use super::inject::{self, Fault, Point, Traced};
use crate::support::{path_of, with_shepherd_on_path};

const PRELUDE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/faults/prelude.sh");
/// How many points the quick form takes, unless the case says otherwise.
const SPREAD: usize = 3;
/// How often the command is repeated, each time after its advice, before it counts as stuck.
const ATTEMPTS: usize = 3;

/// Scripts run in `{main}`, after `prelude.sh`. A script of *facts* prints lines of `KEY VALUE`. A run
/// without a fault tells each fact's old and new value.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    /// Runs once. Each fault meets a copy of the result.
    pub setup: String,
    /// Runs on each copy, for what cannot be copied: processes, inodes and change times.
    pub live: String,
    pub run: String,
    pub exit: i32,
    /// Whether the command exits 0 even if it could not do its work, and only warns.
    pub warns: bool,
    /// Facts that are each old or new after any fault, and all new if the command claims success.
    pub whole: String,
    /// Facts that must be new once the command has been repeated.
    pub finally: String,
    /// Must succeed after any fault. `$FAULT` names the fault, and `~/said` has the command's output.
    pub holds: String,
    /// What recovers, if that is not the same command.
    pub again: Option<String>,
    /// How many points the quick form takes. With 0, it leaves the case out.
    pub spread: Option<usize>,
    /// Parts of the names of points that the quick form takes too, such as those that once failed.
    pub always: Vec<String>,
}

type Facts = BTreeMap<String, String>;
type Judged<T = ()> = Result<T, String>;

struct Bench<'a> {
    case: &'a Case,
    fixture: Fixture,
}

/// What a run without a fault shows.
struct Reference {
    old: Facts,
    new: Facts,
    settled: Facts,
    calls: Vec<Call>,
}

impl Case {
    /// Gives the number of faults that were met, and what went wrong, which it also prints at once.
    pub fn try_faults(&self, takes_all: bool) -> (usize, Vec<String>) {
        let bench = Bench::new(self);
        let reference = bench.on_a_copy(|| bench.reference());
        let reference = reference.unwrap_or_else(|it| panic!("{}, with no fault: {it}", self.run));
        let (mut met, mut breaches, mut sound) = (0, Vec::new(), HashSet::new());
        for point in self.points(&reference.calls, takes_all) {
            let mut hit = None;
            let judged = bench.on_a_copy(|| {
                let traced = bench.trace(Some(point));
                hit.clone_from(&traced.hit);
                bench.judge(&reference, point.0, &traced, &mut sound)
            });
            met += usize::from(hit.is_some());
            let name = hit.map_or("no fault".into(), |call| name_of(point.0, &call));
            if let Err(breach) = judged {
                println!("{}\n{name}\n{breach}\n", self.run);
                breaches.push(breach);
            }
        }
        (met, breaches)
    }

    /// The calls that a run without a fault makes.
    pub fn calls(&self) -> Vec<Call> {
        let traced = Bench::new(self).trace(None);
        assert_eq!(
            traced.output.status.code(),
            Some(self.exit),
            "{}: {}",
            self.run,
            said(&traced.output)
        );
        traced.calls
    }

    fn points(&self, calls: &[Call], takes_all: bool) -> BTreeSet<Point> {
        let (mut points, spread) = (BTreeSet::new(), self.spread.unwrap_or(SPREAD));
        let mut unmatched = BTreeSet::from_iter(&self.always);
        for (turn, fault) in Fault::ALL.into_iter().enumerate() {
            let suited = Vec::from_iter(calls.iter().filter(|it| fault.suits(it)).enumerate());
            for (nth, call) in &suited {
                let name = name_of(fault, call);
                let pin = self.always.iter().find(|it| is_named_by(it, &name));
                unmatched.retain(|it| pin != Some(it));
                points.extend((takes_all || pin.is_some()).then_some((fault, *nth)));
            }
            // The faults take turns along the calls.
            let lasting = Vec::from_iter(suited.iter().filter(|it| !it.1.is_scratch()));
            let shares = (turn..spread).step_by(Fault::ALL.len());
            let taken =
                shares.filter_map(|it| lasting.get((it + 1) * lasting.len() / (spread + 1)));
            points.extend(taken.map(|it| (fault, it.0)));
        }
        assert!(unmatched.is_empty(), "{} has no {unmatched:?}", self.run);
        points
    }
}

fn name_of(fault: Fault, call: &Call) -> String {
    format!("{fault:?} at {call}")
}

/// A `*` stands for any text.
fn is_named_by(pattern: &str, name: &str) -> bool {
    let mut parts = pattern.split('*');
    (parts.try_fold(name, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

impl<'a> Bench<'a> {
    fn new(case: &'a Case) -> Self {
        let mut fixture = Fixture::new(Variant::default());
        fixture.enter("{main}");
        // Git's samples would be a third of each copy.
        let _ = std::fs::remove_dir_all(fixture.path(".git/hooks"));
        let bench = Self { case, fixture };
        (bench.script(&case.setup)).unwrap_or_else(|it| panic!("{}: {it}", case.run));
        bench
    }

    fn on_a_copy<T>(&self, work: impl FnOnce() -> Judged<T>) -> Judged<T> {
        self.fixture.on_a_copy(|| {
            let judged = self.script(&self.case.live).and_then(|_| work());
            if self.fixture.path("{home}/tmux").exists() {
                self.script("end_herd")?;
            }
            judged
        })
    }

    fn reference(&self) -> Judged<Reference> {
        let old = self.facts(&self.case.whole)?;
        let is_only_final = self.case.whole.is_empty() && self.case.holds.is_empty();
        let unsettled = is_only_final.then(|| self.final_facts()).transpose()?;
        let Traced { output, calls, .. } = self.trace(None);
        let (new, settled) = (self.facts(&self.case.whole)?, self.final_facts()?);
        if output.status.code() != Some(self.case.exit) {
            return Err(format!("{}: {}", output.status, said(&output)));
        } else if old == new
            && self.case.holds.is_empty()
            && unsettled.is_none_or(|it| it == settled)
        {
            return Err(format!("no fact shows what it does: {new:?} {settled:?}"));
        }
        self.holds("none", &output)?;
        Ok(Reference {
            old,
            new,
            settled,
            calls,
        })
    }

    /// Many faults leave the same files. `sound` has the endings that have already passed.
    fn judge(
        &self,
        reference: &Reference,
        fault: Fault,
        traced: &Traced,
        sound: &mut HashSet<(u64, bool)>,
    ) -> Judged {
        let (case, said) = (self.case, said(&traced.output));
        let explained = |breach: String| format!("{breach}\n{}: {said}", traced.output.status);
        let claims_success = match (fault, &traced.hit) {
            (Fault::Kill, Some(_)) => false,
            (_, hit) => claims_success(case, &traced.output, hit.as_ref()).map_err(explained)?,
        };
        let ending = (disk::digest(&self.fixture), claims_success);
        self.holds(&format!("{fault:?}"), &traced.output)
            .map_err(explained)?;
        if sound.contains(&ending) {
            return Ok(());
        }
        let now = self.facts(&case.whole).map_err(explained)?;
        let mut wrong = differences(&now, &reference.new);
        if !claims_success {
            wrong.retain(|key, _| now.get(*key) != reference.old.get(*key));
        }
        match (wrong.is_empty(), claims_success) {
            (true, _) => self
                .recover(reference, now)
                .map(|()| sound.extend([ending]))
                .map_err(explained),
            (false, true) => Err(explained(format!("it claims success, but {wrong:?}"))),
            (false, false) => Err(explained(format!("neither old nor new: {wrong:?}"))),
        }
    }

    fn recover(&self, reference: &Reference, mut now: Facts) -> Judged {
        let mut story = String::new();
        for attempt in 0..=ATTEMPTS {
            if attempt > 0 {
                let again = self.case.again.as_ref().unwrap_or(&self.case.run);
                let output = self.shell(again).output().unwrap();
                let said = said(&output);
                let mut advice = said
                    .lines()
                    .filter_map(|it| it.trim().strip_prefix("try: "));
                if let Some(advice) = advice.next().filter(|_| !output.status.success()) {
                    story += &self.script(advice).err().unwrap_or_default();
                }
                story += &said;
                now = self.facts(&self.case.whole)?;
            }
            if now == reference.new && self.final_facts()? == reference.settled {
                return Ok(());
            }
        }
        let settled = self.final_facts()?;
        let mut wrong = differences(&now, &reference.new);
        wrong.extend(differences(&settled, &reference.settled));
        Err(format!("repeating it does not recover: {wrong:?}\n{story}"))
    }

    fn trace(&self, point: Option<Point>) -> Traced {
        let command = self.shell(&format!("exec env {}", self.case.run));
        inject::run(
            command,
            self.fixture.path("{home}").parent().unwrap(),
            point,
        )
    }

    fn holds(&self, fault: &str, output: &Output) -> Judged {
        std::fs::write(self.fixture.path("{home}/said"), said(output)).unwrap();
        match self.case.holds.as_str() {
            "" => Ok(()),
            holds => self.script(&format!("FAULT={fault}\n{holds}")).map(drop),
        }
    }

    /// No command may leave a draft among the user's files for good.
    fn final_facts(&self) -> Judged<Facts> {
        let mut facts = self.facts(&self.case.finally)?;
        facts.extend(disk::drafts(&self.fixture).map(|it| (it, "a draft".into())));
        Ok(facts)
    }

    fn facts(&self, script: &str) -> Judged<Facts> {
        let printed = self.script(script)?;
        let lines = printed
            .lines()
            .map(|it| it.split_once(' ').unwrap_or((it, "")));
        Ok(lines
            .map(|(key, value)| (key.into(), value.into()))
            .collect())
    }

    fn script(&self, script: &str) -> Judged<String> {
        if script.is_empty() {
            return Ok(String::new());
        }
        let output = self.shell(script).output().unwrap();
        match output.status.success() {
            true => Ok(String::from_utf8_lossy(&output.stdout).into()),
            false => Err(format!("this failed: {script}\n{}", said(&output))),
        }
    }

    fn shell(&self, script: &str) -> Command {
        let mut shell = self.fixture.command("sh");
        if std::env::var_os("GITFIXTURE_GIT").is_none() {
            // The wrapper that records Git's calls would double their cost.
            shell.env("PATH", std::env::join_paths(&path_of(&shell)[1..]).unwrap());
        }
        let mut shell = with_shepherd_on_path(shell);
        shell.args(["-euc", &format!(". \"$0\"\n{script}"), PRELUDE]);
        shell
    }
}

/// Judges how a command ended that was not killed.
fn claims_success(case: &Case, output: &Output, hit: Option<&Call>) -> Judged<bool> {
    let said = said(output);
    // Git does not always give the cause.
    let says_why = said.contains("No space left")
        || said.contains("disk is full")
        || (hit.is_some_and(|it| it.is_gits)
            && (said.contains("fatal: ") || said.contains("error: ")));
    match output.status.code() {
        _ if said.contains("panicked") => Err("it panics".into()),
        Some(0) if case.exit == 0 => Ok(!(case.warns && says_why)),
        Some(0) => Err("a failure became a pass".into()),
        Some(1) if says_why => Ok(false),
        Some(1) if case.exit == 1 => Ok(true),
        _ => Err("it does not say why".into()),
    }
}

/// For each fact that is not as wanted, what it is and what it should be.
fn differences<'a>(found: &'a Facts, wanted: &'a Facts) -> BTreeMap<&'a String, String> {
    let keys = found.keys().chain(wanted.keys());
    let pairs = keys.map(|key| (key, found.get(key), wanted.get(key)));
    let differing = pairs.filter(|(_, found, wanted)| found != wanted);
    (differing.map(|(key, found, wanted)| (key, format!("{found:?}, not {wanted:?}")))).collect()
}

fn said(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into()
}
