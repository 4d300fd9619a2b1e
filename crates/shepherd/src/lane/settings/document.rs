//! The settings file as an editable document, which keeps its comments and layout.

use std::path::{Path, PathBuf};

use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::home::{self, Home};
use crate::base::text::letters;
use crate::git::git_dir_of;

const REPOS: &str = "repos";
const SECTIONS: [&str; 3] = ["worktree", "herd", "snapshot"];

pub(super) struct Document {
    pub path: PathBuf,
    home: Home,
    toml: DocumentMut,
    has_crlf: bool,
}

impl Document {
    pub fn load(home: &Home) -> Result<Self> {
        let path = home.path().join("settings.toml");
        let bytes = fs::read_small(&path)?.unwrap_or_else(|| b"version = 1\n".into());
        let text = fs::decode(&bytes, &path)?;
        let has_crlf = text.contains("\r\n");
        // A CR left inside a command of several lines would reach the shell.
        let text = text.replace("\r\n", "\n");
        let toml = text.parse().map_err(|error: toml_edit::TomlError| {
            fs::syntax_error(&text, error.span(), error.message()).at(&path)
        })?;
        let document = Self {
            path,
            home: home.clone(),
            toml,
            has_crlf,
        };
        document.check_layout()?;
        Ok(document)
    }

    /// Loads, edits and saves the settings, while no other Shepherd does.
    pub fn update<T>(context: &Context, edit: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let home = &context.home()?;
        let _lock = home::lock(context.cancel(), home.path(), "settings")?;
        let mut document = Self::load(home)?;
        let result = edit(&mut document)?;
        let text = document.toml.to_string();
        let text = if document.has_crlf {
            text.replace('\n', "\r\n")
        } else {
            text
        };
        fs::replace(&document.path, text.as_bytes())?;
        Ok(result)
    }

    /// The section `name`: the user's own, or the override for `repository`.
    pub fn section(&self, name: &str, repository: Option<&Path>) -> Option<&dyn TableLike> {
        let mut table: &dyn TableLike = self.toml.as_table();
        for key in self.keys_to(name, repository) {
            table = table.get(&spelling(table, &key))?.as_table_like()?;
        }
        Some(table)
    }

    /// The user's own section `name`, and then the section's override for `repository`.
    pub fn sections(
        &self,
        name: &str,
        repository: Option<&Path>,
    ) -> impl Iterator<Item = &dyn TableLike> {
        let own = repository.and_then(|it| self.section(name, Some(it)));
        self.section(name, None).into_iter().chain(own)
    }

    /// The repositories that have an override, in the file's spelling.
    pub fn repositories(&self) -> Vec<&str> {
        let repos = get(self.toml.as_table(), REPOS).and_then(Item::as_table_like);
        repos
            .into_iter()
            .flat_map(|it| it.iter().map(|(path, _)| path))
            .collect()
    }

    /// Sets a key in place, keeping its comments, or else adds the key.
    pub fn set(&mut self, section: &str, repository: Option<&Path>, key: &str, mut value: Value) {
        repository.inspect(|it| self.home.note_path(it));
        let keys = self.keys_to(section, repository);
        let mut table: &mut dyn TableLike = self.toml.as_table_mut();
        for key in keys {
            let mut new = Table::new();
            new.set_implicit(true);
            let item = table
                .entry(&spelling(table, &key))
                .or_insert(Item::Table(new));
            // Loading has checked that these are tables.
            let Some(inner) = item.as_table_like_mut() else {
                return;
            };
            table = inner;
        }
        match table
            .get_mut(&spelling(table, key))
            .and_then(Item::as_value_mut)
        {
            Some(old) => {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            None => drop(table.insert(key, Item::Value(value))),
        }
    }

    /// Sets a list of strings. The items that stay keep their places and their comments.
    pub fn set_list(
        &mut self,
        section: &str,
        repository: Option<&Path>,
        key: &str,
        items: &[String],
    ) {
        let old = (self.section(section, repository)).and_then(|it| get(it, key)?.as_array());
        let mut list = old.cloned().unwrap_or_default();
        let is = |value: &Value, item: &String| value.as_str().map(str::trim) == Some(item);
        list.retain(|value| items.iter().any(|item| is(value, item)));
        for item in items {
            if !list.iter().any(|value| is(value, item)) {
                list.push(item);
            }
        }
        self.keeping_comments(|it| it.set(section, repository, key, list.into()));
    }

    /// Removes one key of an override.
    pub fn unset(&mut self, section: &str, repository: &Path, key: &str) {
        let keys = self.keys_to(section, Some(repository));
        self.keeping_comments(|document| {
            let root: &mut dyn TableLike = document.toml.as_table_mut();
            let table = keys.iter().try_fold(root, |table, key| {
                table.get_mut(&spelling(table, key))?.as_table_like_mut()
            });
            if let Some(table) = table {
                table.remove(&spelling(table, key));
            }
        });
    }

    /// Removes the override of `section` for `repository`.
    pub fn remove_override(&mut self, section: &str, repository: &Path) {
        let name = self.name_of(repository);
        let repos = spelling(self.toml.as_table(), REPOS);
        self.keeping_comments(|document| {
            let repos = document.toml.get_mut(&repos);
            if let Some(repos) = repos.and_then(Item::as_table_like_mut)
                && let Some(sections) = repos.get_mut(&name).and_then(Item::as_table_like_mut)
            {
                sections.remove(&spelling(sections, section));
                if sections.is_empty() {
                    repos.remove(&name);
                }
            }
        });
    }

    /// The comments that `edit` takes out move to the end of the file, each with its line.
    fn keeping_comments(&mut self, edit: impl FnOnce(&mut Self)) {
        let before = self.toml.to_string();
        edit(self);
        let after = self.toml.to_string();
        let is_lost = |line: &&str| {
            let comment = line.find('#').map(|start| &line[start..]);
            comment.is_some_and(|comment| !after.lines().any(|it| it.ends_with(comment)))
        };
        let mut trailing = self.toml.trailing().as_str().unwrap_or_default().to_owned();
        for line in before.lines().filter(is_lost) {
            let mark = if line.trim_start().starts_with('#') {
                ""
            } else {
                "# "
            };
            trailing += &format!("{mark}{line}\n");
        }
        self.toml.set_trailing(trailing);
    }

    pub fn invalid(&self, message: String) -> Error {
        Error::new(Code::InvalidFile, message).at(&self.path)
    }

    /// A misspelt or repeated key is an error, because ignoring the key would skip a hook
    /// unnoticed.
    pub fn check_keys(&self, table: &dyn TableLike, known: &[&str]) -> Result<()> {
        let mut seen = Vec::new();
        for (key, _) in table.iter() {
            if !known.iter().any(|it| letters(it) == letters(key)) {
                return Err(self.invalid(format!(
                    "{key:?} is no setting here; expected {}",
                    known.join(", ")
                )));
            }
            if seen.contains(&letters(key)) {
                return Err(self.invalid(format!("{key:?} is given twice, in two spellings")));
            }
            seen.push(letters(key));
        }
        Ok(())
    }

    fn check_layout(&self) -> Result<()> {
        let root = self.toml.as_table();
        if let Some(version) = get(root, "version") {
            let mut version = version.clone();
            version
                .as_value_mut()
                .into_iter()
                .for_each(|it| it.decor_mut().clear());
            fs::Version1::check("version", version)
                .map_err(|it| self.invalid(it + ", without quotes"))?;
        }
        self.check_keys(root, &[&SECTIONS[..], &[REPOS, "version"]].concat())?;
        self.subtables(root)?;
        let repos = get(root, REPOS).and_then(Item::as_table_like);
        for (path, sections) in repos
            .map(|it| self.subtables(it))
            .transpose()?
            .unwrap_or_default()
        {
            if is_no_main_worktree(path) {
                return Err(self.invalid(format!(
                    "the repository {path:?} needs an absolute path, that of its main worktree"
                )));
            }
            self.check_keys(sections, &SECTIONS)?;
            self.subtables(sections)?;
        }
        Ok(())
    }

    fn subtables<'a>(&self, table: &'a dyn TableLike) -> Result<Vec<(&'a str, &'a dyn TableLike)>> {
        let entries = table.iter().filter(|(key, _)| letters(key) != "version");
        let as_table = |(key, item): (&'a str, &'a Item)| match item.as_table_like() {
            Some(table) => Ok((key, table)),
            None => Err(self.invalid(format!("{key:?} must be a table"))),
        };
        entries.map(as_table).collect()
    }

    fn keys_to(&self, section: &str, repository: Option<&Path>) -> Vec<String> {
        let prefix = repository.map(|path| [REPOS.to_owned(), self.name_of(path)]);
        prefix
            .into_iter()
            .flatten()
            .chain([section.to_owned()])
            .collect()
    }

    fn name_of(&self, repository: &Path) -> String {
        let is_same = |name: &&str| {
            Path::new(name)
                .canonicalize()
                .is_ok_and(|it| it == repository)
        };
        let written = self.repositories();
        let under_former_path = || {
            let mut former = self.home.paths_of(repository).into_iter().rev();
            former.find_map(|path| written.iter().copied().find(|it| Path::new(it) == path))
        };
        let written = written
            .iter()
            .copied()
            .find(is_same)
            .or_else(under_former_path);
        written.map_or_else(|| repository.to_string_lossy().into_owned(), str::to_owned)
    }
}

/// An override for such a path would never apply. A folder that is gone is no mistake.
fn is_no_main_worktree(path: &str) -> bool {
    let folder = Path::new(path);
    folder.is_relative()
        || (path != path.trim_end() && !folder.exists())
        || (folder.ends_with(".git") && folder.join("index").exists())
        || git_dir_of(folder).is_some_and(|it| it.join("commondir").exists())
}

pub(super) fn get<'a>(table: &'a dyn TableLike, key: &str) -> Option<&'a Item> {
    table.get(&spelling(table, key))
}

/// How the file spells `key`, which may be in any case and with `_` or `-`. A path is exact.
fn spelling(table: &dyn TableLike, key: &str) -> String {
    let mut written = table.iter().map(|(it, _)| it);
    let alike = written.find(|it| !key.starts_with('/') && letters(it) == letters(key));
    alike.unwrap_or(key).to_owned()
}
