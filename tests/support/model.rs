//! A model of HEAD, the index and the files, with no Git in it and no code from Shepherd.

use std::collections::{BTreeMap, BTreeSet};

use gitfixture::Step;

#[derive(Clone, Debug, PartialEq)]
enum Content {
    File { text: String, executable: bool },
    Link(String),
}

type Tree = BTreeMap<String, Content>;

#[derive(Debug)]
pub struct Model {
    head: Tree,
    index: Tree,
    files: Tree,
    flagged: BTreeSet<String>,
}

impl Model {
    /// The state of a new fixture.
    pub fn new() -> Self {
        let tree = Tree::from([
            ("a.txt".into(), plain("alpha\n")),
            ("run.sh".into(), plain("echo hi\n")),
            ("src/lib.txt".into(), plain("lib\n")),
            ("link".into(), Content::Link("a.txt".into())),
        ]);
        Self {
            head: tree.clone(),
            index: tree.clone(),
            files: tree,
            flagged: BTreeSet::new(),
        }
    }

    /// Applies `step` if it makes sense in this state, and says whether it did.
    pub fn apply(&mut self, step: &Step) -> bool {
        match step {
            Step::Write {
                path,
                text,
                keep_mtime,
            } => match self.files.get_mut(path) {
                Some(Content::File { text: old, .. }) => old.clone_from(text),
                None if !keep_mtime => drop(self.files.insert(path.clone(), plain(text))),
                _ => return false,
            },
            Step::HideEdit { path } => match self.files.get_mut(path) {
                Some(Content::File { text, .. } | Content::Link(text)) if !text.is_empty() => {
                    *text = text.chars().map(next_letter).collect();
                }
                _ => return false,
            },
            Step::Chmod { path, mode } => match self.files.get_mut(path) {
                Some(Content::File { executable, .. }) => *executable = mode.starts_with('7'),
                _ => return false,
            },
            Step::Symlink { path, target } => {
                self.files
                    .insert(path.clone(), Content::Link(target.clone()));
            }
            Step::Remove { path } => return self.files.remove(path).is_some(),
            Step::Touch { path } => return self.files.contains_key(path),
            Step::Stage { path } => {
                self.flagged.remove(path);
                match self.files.get(path) {
                    Some(content) => self.index.insert(path.clone(), content.clone()),
                    None => self.index.remove(path),
                };
            }
            Step::Flag { path, .. } if self.index.contains_key(path) => {
                self.flagged.insert(path.clone());
            }
            Step::Commit { .. } => self.head = self.index.clone(),
            Step::Config { .. } => {}
            _ => return false,
        }
        true
    }

    /// The paths that hold work, or `None` where `lane-check` must say unknown.
    pub fn work(&self) -> Option<BTreeSet<&str>> {
        let is_readable = |(path, tracked): (&String, &Content)| {
            let same_type =
                |it: &Content| std::mem::discriminant(it) == std::mem::discriminant(tracked);
            self.files.get(path).is_some_and(same_type)
        };
        if !self.flagged.is_empty() || !self.index.iter().all(is_readable) {
            return None;
        }
        let paths = [&self.head, &self.index, &self.files]
            .into_iter()
            .flat_map(Tree::keys);
        let differs = |path: &&String| {
            self.head.get(*path) != self.index.get(*path)
                || self.index.get(*path) != self.files.get(*path)
        };
        Some(paths.filter(differs).map(String::as_str).collect())
    }
}

fn plain(text: &str) -> Content {
    Content::File {
        text: text.into(),
        executable: false,
    }
}

fn next_letter(c: char) -> char {
    match c {
        'a'..='y' => (c as u8 + 1) as char,
        'z' => 'a',
        _ => c,
    }
}
