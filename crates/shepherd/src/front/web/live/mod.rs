//! Keeps the one board that all pages show current.
//!
//! A lane that is touched gets a look of its own at once. What that means for the other lanes comes
//! with the next look at the whole board, so an edit shows as soon among a hundred lanes as among two.

mod sight;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub(super) use sight::{Freshness, Row, Sight};
use tokio::sync::watch;

use crate::agents::herd::agents_in;
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::scheduler::{self, lock};
use crate::forge::pr::lanes::{look_up, pause_between_looks};
use crate::lane::project::{Lane, Project};
use crate::lane::status::{Board, Detail, LaneStatus, Pulls};
use crate::lane::watch::Watch;

const TICK: Duration = Duration::from_millis(100);
/// With no page open for this long, a change is noted and not looked into.
const AUDIENCE: Duration = Duration::from_secs(30);
/// Some facts change with no file changing.
const REFRESH: Duration = Duration::from_mins(1);
const AGENTS: Duration = Duration::from_secs(1);
const RETRY: Duration = Duration::from_secs(2);
/// While lanes are being edited, the whole board rests this many times as long as a look took.
const REST_PER_LOOK: u32 = 4;

pub(super) struct Live {
    folder: PathBuf,
    sight: watch::Sender<Sight>,
    last_read: Mutex<Instant>,
    need: Mutex<Need>,
    /// `None` if GitHub is not to be asked.
    pulls: Option<Mutex<Pulls>>,
}

/// How soon the whole board needs a look.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    None,
    AfterARest,
    Now,
}

impl Live {
    pub fn new(project: &Project, asks_github: bool) -> Self {
        let mut sight = Sight::default();
        sight.list(&project.lanes);
        Self {
            folder: project.repository().to_owned(),
            sight: watch::Sender::new(sight),
            last_read: Mutex::new(Instant::now()),
            need: Mutex::new(Need::Now),
            pulls: asks_github.then(Mutex::default),
        }
    }

    pub fn sight(&self) -> Sight {
        *lock(&self.last_read) = Instant::now();
        self.sight.borrow().clone()
    }

    pub fn freshness(&self) -> Freshness {
        self.sight.borrow().freshness.clone()
    }

    pub fn subscribe(&self) -> watch::Receiver<Sight> {
        self.sight.subscribe()
    }

    pub fn pulls(&self) -> Pulls {
        (self.pulls.as_ref()).map_or_else(Pulls::default, |it| lock(it).clone())
    }

    /// For a change that the server itself has made, so that the next page knows of it.
    pub fn relist(&self, context: &Context) {
        if let Ok(project) = Project::open(context, &self.folder) {
            self.sight.send_modify(|it| it.list(&project.lanes));
        }
        self.ask(Need::Now);
    }

    /// Returns when the context is cancelled.
    pub fn follow(&self, context: &Context) {
        std::thread::scope(|scope| {
            scope.spawn(|| self.follow_edits(context));
            scope.spawn(|| self.follow_agents(context));
            scope.spawn(|| self.follow_pulls(context));
            let _ = self.follow_board(context);
        });
    }

    fn ask(&self, need: Need) {
        let mut present = lock(&self.need);
        *present = need.max(*present);
    }

    fn has_audience(&self) -> bool {
        self.sight.receiver_count() > 0 || lock(&self.last_read).elapsed() < AUDIENCE
    }

    fn follow_board(&self, context: &Context) -> Result<()> {
        loop {
            *lock(&self.need) = Need::None;
            let began = Instant::now();
            let problem = self.look_at_all(context).err();
            context.cancel().check()?;
            let patience = if problem.is_some() { RETRY } else { REFRESH };
            self.sight.send_modify(|it| {
                (it.freshness.is_behind, it.freshness.problem) = (false, problem)
            });

            let (ended, rest) = (Instant::now(), began.elapsed() * REST_PER_LOOK);
            let is_due = || match *lock(&self.need) {
                Need::None => ended.elapsed() >= patience.max(rest),
                Need::AfterARest => ended.elapsed() >= rest,
                Need::Now => true,
            };
            while !is_due() {
                context.cancel().sleep(TICK)?;
            }
            while !self.has_audience() {
                self.sight.send_modify(|it| it.freshness.is_behind = true);
                context.cancel().sleep(TICK)?;
            }
        }
    }

    fn follow_edits(&self, context: &Context) -> Result<()> {
        let mut watch = loop {
            match Project::open(context, &self.folder) {
                Ok(project) => break Watch::start(&project),
                Err(_) => context.cancel().sleep(RETRY)?,
            }
        };
        // The first look did not wait for the watch.
        self.ask(Need::Now);
        loop {
            self.sight.send_if_modified(|it| {
                it.freshness.polled_folders = watch.polled_folders();
                false
            });
            if !watch.wait(RETRY)? {
                continue;
            }
            let (touched, is_more) = watch.take_news();
            let is_seen = self.has_audience() && self.look_at(context, &touched).is_ok();
            self.sight.send_modify(|sight| {
                let rows = sight.rows.iter_mut();
                (rows.filter(|it| touched.contains(it.lane.path()))).for_each(|it| it.touches += 1);
            });
            self.ask(if is_seen && !is_more {
                Need::AfterARest
            } else {
                Need::Now
            });
        }
    }

    /// A herd's database is not among the folders that are watched.
    fn follow_agents(&self, context: &Context) -> Result<()> {
        let (mut project, mut known) = (None::<Project>, String::new());
        loop {
            context.cancel().sleep(AGENTS)?;
            let is_current = |it: &Project| {
                (self.sight.borrow().rows.iter().map(|it| it.lane.path())).eq(it.folders())
            };
            project =
                (project.filter(is_current)).or_else(|| Project::open(context, &self.folder).ok());
            if let Some(project) = project.as_ref().filter(|_| self.has_audience()) {
                let found = format!("{:?}", agents_in(project));
                if std::mem::replace(&mut known, found) != known {
                    self.ask(Need::AfterARest);
                }
            }
        }
    }

    fn follow_pulls(&self, context: &Context) -> Result<()> {
        while let Some(pulls) = &self.pulls {
            if let Ok(project) = Project::open(context, &self.folder) {
                let found = look_up(&project, &Vec::from_iter(&project.lanes), None);
                *lock(pulls) = found;
                self.ask(Need::Now);
            }
            let lanes = self.sight.borrow().rows.len();
            context.cancel().sleep(pause_between_looks(lanes))?;
            while !self.has_audience() {
                context.cancel().sleep(TICK)?;
            }
        }
        Ok(())
    }

    fn look_at_all(&self, context: &Context) -> Result<()> {
        let (began, project) = (Instant::now(), Project::open(context, &self.folder)?);
        self.sight.send_modify(|it| it.list(&project.lanes));
        let (board, sight) = (self.board(&project)?, self.sight.borrow().clone());
        // A new lane or a new commit is what a reader is waiting for.
        let is_as_it_was = |lane: &&Lane| {
            let status = sight.row(&lane.name).ok().and_then(|it| it.status.as_ref());
            status.is_some_and(|it| it.facts.head == lane.registration.head)
        };
        let mut lanes = Vec::from_iter(&project.lanes);
        lanes.sort_by_key(is_as_it_was);
        let (overview, ()) =
            scheduler::both(|| board.overview(), || self.show(&board, &lanes, began));
        (self.sight).send_modify(|it| it.overview = Some(Arc::new(overview)));
        Ok(())
    }

    fn look_at(&self, context: &Context, folders: &BTreeSet<PathBuf>) -> Result<()> {
        if !folders.is_empty() {
            let (began, project) = (Instant::now(), Project::open(context, &self.folder)?);
            let lanes = project
                .lanes
                .iter()
                .filter(|it| folders.contains(it.path()));
            self.show(&self.board(&project)?, &Vec::from_iter(lanes), began);
        }
        Ok(())
    }

    fn board<'a>(&self, project: &'a Project) -> Result<Board<'a>> {
        let board = Board::for_display(project, None, false)?;
        Ok(board.with_pulls(self.pulls()).with_activity(agents_in))
    }

    fn show(&self, board: &Board<'_>, lanes: &[&Lane], began: Instant) {
        let show = |_, status: &LaneStatus| {
            let status = Arc::new(status.clone());
            self.sight.send_modify(|it| it.put(status, began));
        };
        board.stream(lanes, Detail::Everything, show);
    }
}
