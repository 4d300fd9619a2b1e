//! Reads what the recording Git wrapper saw.

use std::fs;
use std::path::{Path, PathBuf};

/// One run of `git` by a program under test.
#[derive(Clone, Debug)]
pub struct GitCall {
    /// The subcommand.
    pub verb: String,
    /// The options before the subcommand.
    pub options: Vec<String>,
    /// The arguments after the subcommand.
    pub args: Vec<String>,
    /// `GIT_INDEX_FILE`, if it was set.
    pub index_file: Option<PathBuf>,
    /// `GIT_OBJECT_DIRECTORY`, if it was set.
    pub object_directory: Option<PathBuf>,
    /// `GIT_DIR`, if it was set.
    pub git_dir: Option<PathBuf>,
    /// `GIT_NO_LAZY_FETCH`, if it was set.
    pub no_lazy_fetch: Option<String>,
    /// `GIT_ALLOW_PROTOCOL`, if it was set.
    pub allow_protocol: Option<String>,
}

pub(crate) fn take(folder: &Path) -> Vec<GitCall> {
    let read = |entry: std::io::Result<fs::DirEntry>| {
        let path = entry.unwrap().path();
        let record = fs::read(&path).unwrap();
        fs::remove_file(path).unwrap();
        // The wrapper was killed before it had written its record, so Git never ran.
        (!record.is_empty()).then(|| parse(&String::from_utf8_lossy(&record)))
    };
    fs::read_dir(folder).unwrap().filter_map(read).collect()
}

fn parse(record: &str) -> GitCall {
    let mut words = record.split_terminator('\0').map(str::to_owned);
    let mut variable = || words.next().filter(|it| !it.is_empty());
    let [index_file, object_directory, git_dir] = [(); 3].map(|()| variable().map(PathBuf::from));
    let (no_lazy_fetch, allow_protocol) = (variable(), variable());
    let (mut options, mut verb) = (Vec::new(), String::new());
    while let Some(word) = words.next() {
        if !word.starts_with('-') {
            verb = word;
            break;
        }
        let has_value = matches!(word.as_str(), "-c" | "-C" | "--git-dir" | "--work-tree");
        let value = has_value.then(|| words.next());
        options.push(word);
        options.extend(value.flatten());
    }
    GitCall {
        verb,
        options,
        args: words.collect(),
        index_file,
        object_directory,
        git_dir,
        no_lazy_fetch,
        allow_protocol,
    }
}
