//! Waits until the board may have changed, at almost no cost while nothing happens.
//!
//! Start a [`Watch`], make a board, [`wait`](Watch::wait), and make the next. A change during a
//! board ends the next wait. Nothing depends on a watch being right: it only says when to look.

mod survey;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use survey::Checkout;

use super::project::{Lane, Project};
use crate::base::context::Context;
use crate::base::error::Result;
use crate::base::fs::{Event, FolderWatch};
use crate::base::home;

/// Events gather for this long, so that a burst of them gives one board.
const TICK: Duration = Duration::from_millis(250);
/// A folder can gain subfolders between its survey and the start of its watch.
const MAX_SURVEYS: usize = 3;
const MAX_KNOWN_IGNORED: usize = 10_000;

pub(crate) struct Watch {
    context: Context,
    /// A folder of the repository that outlives its lanes.
    repository: PathBuf,
    folders: FolderWatch,
    /// By the lane's folder.
    lanes: BTreeMap<PathBuf, Vec<Checkout>>,
    bookkeeping: BTreeSet<PathBuf>,
    /// So that a log which grows all day costs one question to Git.
    known_ignored: HashSet<PathBuf>,
    /// What the last wait ended for.
    news: News,
}

/// What a batch of events calls for.
#[derive(Default)]
struct News {
    has_any: bool,
    /// The lanes whose folders may be others now.
    reshaped: BTreeSet<PathBuf>,
    /// The lanes whose files have changed.
    touched: BTreeSet<PathBuf>,
    /// Whether something changed that is no one lane's, such as a ref.
    is_shared: bool,
}

impl Watch {
    pub fn start(project: &Project) -> Self {
        let context = project.context().clone();
        // The first receipt would otherwise appear in a folder that nothing watches.
        if let Ok(home) = context.home() {
            let _ = home::create_private(&home.repository(project.store.common_dir()));
        }
        let mut watch = Self {
            context,
            repository: project.repository().to_owned(),
            folders: FolderWatch::new(),
            lanes: BTreeMap::new(),
            bookkeeping: BTreeSet::new(),
            known_ignored: HashSet::new(),
            news: News::default(),
        };
        watch.survey(project, &BTreeSet::new());
        watch
    }

    /// True as soon as something has changed, and false once `patience` has passed. It fails only
    /// if it is cancelled.
    pub fn wait(&mut self, patience: Duration) -> Result<bool> {
        let start = Instant::now();
        loop {
            self.context.cancel().sleep(TICK.min(patience))?;
            let events = self.folders.events();
            let news = self.judge(events);
            if news.has_any {
                self.follow(&news.reshaped);
            }
            if news.has_any || start.elapsed() >= patience {
                self.news = news;
                return Ok(self.news.has_any);
            }
        }
    }

    /// The folders of the lanes that the last wait saw touched, and whether more may have changed.
    pub fn take_news(&mut self) -> (BTreeSet<PathBuf>, bool) {
        let mut news = std::mem::take(&mut self.news);
        news.touched.append(&mut news.reshaped);
        (news.touched, news.is_shared)
    }

    /// How many folders the kernel does not watch. A change in one of those shows late.
    pub fn polled_folders(&self) -> usize {
        self.folders.polled_folders()
    }

    fn judge(&mut self, events: Vec<Event>) -> News {
        let (mut news, mut entries) = (News::default(), BTreeMap::new());
        for event in events {
            match event {
                Event::Overflow => news.reshape(self.lanes.keys()),
                Event::Folder(folder) => news.reshape(self.holder_of(&folder).map(|it| it.0)),
                Event::Entry { path, .. } if self.is_bookkeeping(&path) => {
                    self.judge_bookkeeping(&path, &mut news);
                }
                Event::Entry { path, .. } if self.known_ignored.contains(&path) => {}
                Event::Entry { path, is_folder } => *entries.entry(path).or_default() |= is_folder,
            }
        }
        let ignored = self.ignored_among(entries.keys());
        for (path, is_folder) in &entries {
            // Even an ignore file that ignores itself has its say.
            let is_rules = path.ends_with(".gitignore") || path.ends_with(".git");
            if is_rules || !ignored.contains(path) {
                let lane = self.holder_of(path).map(|it| it.0);
                news.touched.extend(lane.cloned());
                news.is_shared |= lane.is_none();
                news.reshape(lane.filter(|_| *is_folder || is_rules));
            }
        }
        // A folder of the same name could be judged otherwise.
        let is_file = |it: &PathBuf| it.is_file() && !it.ends_with(".gitignore");
        self.known_ignored
            .extend(ignored.into_iter().filter(is_file));
        if !news.reshaped.is_empty() || self.known_ignored.len() > MAX_KNOWN_IGNORED {
            self.known_ignored.clear();
        }
        news
    }

    fn is_bookkeeping(&self, path: &Path) -> bool {
        path.parent()
            .is_some_and(|it| self.bookkeeping.contains(it))
    }

    fn judge_bookkeeping(&self, path: &Path, news: &mut News) {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        match name {
            // A draft counts once it has its real name. An index's lock shows on the board.
            b"index.lock" if path.exists() => {}
            b"index.lock" => news.has_any = true,
            _ if name.ends_with(b".lock") || name.ends_with(b".tmp") => {}
            b"exclude" | b"config" | b"sparse-checkout" => news.reshape(self.lanes.keys()),
            b"index" => {
                let is_its = |it: &Checkout| path.parent() == Some(it.repo.git_dir());
                let lanes = self.lanes.iter().filter(|(_, all)| all.iter().any(is_its));
                news.reshape(lanes.map(|(lane, _)| lane));
            }
            _ => (news.has_any, news.is_shared) = (true, true),
        }
    }

    /// The lane and the innermost checkout around `path`.
    fn holder_of(&self, path: &Path) -> Option<(&PathBuf, &Checkout)> {
        let (lane, checkouts) = (path.ancestors()).find_map(|it| self.lanes.get_key_value(it))?;
        let is_around = |it: &&Checkout| path.starts_with(it.repo.top());
        let is_above = |it: &&Checkout| is_around(it) && path != it.repo.top();
        let above = checkouts.iter().rfind(is_above);
        Some((lane, above.or(checkouts.first())?))
    }

    /// Where Git cannot tell, nothing is ignored.
    fn ignored_among<'a>(&self, paths: impl Iterator<Item = &'a PathBuf>) -> HashSet<PathBuf> {
        let mut questions = BTreeMap::new();
        for path in paths {
            if let Some((_, Checkout { repo, .. })) = self.holder_of(path)
                && let Ok(inside) = path.strip_prefix(repo.top())
            {
                let (_, asked) = questions.entry(repo.top()).or_insert((repo, Vec::new()));
                asked.push(inside.to_owned());
            }
        }
        let answers = questions.into_values().flat_map(|(repo, asked)| {
            let ignored = repo.untracked_and_ignored_among(&asked).unwrap_or_default();
            ignored.into_iter().map(|it| repo.top().join(it))
        });
        answers.collect()
    }

    /// If the project cannot be opened just now, the board will say why.
    fn follow(&mut self, reshaped: &BTreeSet<PathBuf>) {
        if let Ok(project) = Project::open(&self.context, &self.repository) {
            (0..MAX_SURVEYS).find(|_| !self.survey(&project, reshaped));
        }
    }

    /// Surveys the lanes that are new or `reshaped`, and says whether that found new folders.
    fn survey(&mut self, project: &Project, reshaped: &BTreeSet<PathBuf>) -> bool {
        (self.lanes).retain(|it, _| !reshaped.contains(it) && project.lane_at(it).is_ok());
        let is_due = |it: &&Lane| !self.lanes.contains_key(it.path());
        let due = Vec::from_iter(project.lanes.iter().filter(is_due));
        let found = self.context.scheduler().map(&due, |lane| {
            let checkouts = project.open_lane(lane).and_then(survey::checkouts);
            Some((lane.path().to_owned(), checkouts.ok()?))
        });
        self.lanes.extend(found.into_iter().flatten());
        self.bookkeeping = survey::bookkeeping(project, self.lanes.values().flatten());

        let inside = self.lanes.values().flatten().flat_map(|it| &it.folders);
        let mut folders = Vec::from_iter(self.bookkeeping.iter().map(PathBuf::as_path));
        // A lane that cannot be opened is tried again when its top level changes.
        folders.extend(project.folders());
        folders.extend(inside.map(PathBuf::as_path));
        self.folders.watch(&folders)
    }
}

impl News {
    fn reshape<'a>(&mut self, lanes: impl IntoIterator<Item = &'a PathBuf>) {
        self.has_any = true;
        self.reshaped.extend(lanes.into_iter().cloned());
    }
}
