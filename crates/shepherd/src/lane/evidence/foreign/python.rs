//! Where Python finds modules. An editable install leaves a path in `site-packages`.

use std::path::{Path, PathBuf};
use std::str::Chars;
use std::time::Duration;

use super::{Launch, Loader, Route, listed_folders};
use crate::base::context::Context;
use crate::base::fs;
use crate::base::process::Tool;
use crate::base::text::display_path;
use crate::lane::project::Project;

const PYTEST_FILES: [&str; 4] = ["pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg"];
const USUAL_VIRTUALENVS: [&str; 2] = [".venv", "venv"];
const SHIM_TIME_LIMIT: Duration = Duration::from_secs(10);

pub(super) struct Search {
    pub routes: Vec<Route>,
    /// The folders that Python searches before any route.
    first: Vec<PathBuf>,
}

impl Search {
    pub fn of(project: &Project, launch: &Launch<'_>) -> Self {
        let (context, top) = (project.context(), launch.repo.top());
        let listed = listed_folders(context, launch, "PYTHONPATH");
        let is_anothers = |it: &Path| project.around(it).is_some_and(|it| it.path() != top);
        let own = listed.iter().take_while(|it| !is_anothers(it)).cloned();
        let here = searches_its_folder(launch.command).then(|| launch.folder.to_owned());
        let first = own.chain(here).chain(pytest_folders(launch)).collect();

        let mut routes = Vec::from_iter(listed.into_iter().map(|to| Route {
            by: "PYTHONPATH".into(),
            to,
            loader: Loader::PythonPath,
        }));
        let sites = prefixes(context, launch).into_iter().flat_map(site_folders);
        for file in sites.flat_map(|it| fs::children(&it).unwrap_or_default()) {
            routes.extend(routes_in(&file));
        }
        Self { routes, first }
    }

    /// Whether Python meets `own`, the checkout's copy of what a route leads to, before the route.
    pub fn is_shadowed(&self, loader: Loader, own: &Path) -> bool {
        let folder = search_folder(loader, own);
        !matches!(loader, Loader::Node) && self.first.iter().any(|it| it == folder)
    }
}

/// What has to be on the search path for Python to find `source`.
pub(super) fn search_folder(loader: Loader, source: &Path) -> &Path {
    match loader {
        Loader::PythonPackage => source.parent().unwrap_or(source),
        _ => source,
    }
}

/// `python -m` and `python -c` do.
fn searches_its_folder(command: &[String]) -> bool {
    let is_python = |word: &str| {
        word.rsplit('/')
            .next()
            .is_some_and(|it| it.starts_with("python"))
    };
    let mut flags = command.iter().skip(1).take_while(|it| it.starts_with('-'));
    command.first().is_some_and(|it| is_python(it))
        && flags
            .find(|it| ["-m", "-c", "-I", "-P"].contains(&it.as_str()))
            .is_some_and(|it| it == "-m" || it == "-c")
}

/// pytest puts the folders of its `pythonpath` setting first.
fn pytest_folders(launch: &Launch<'_>) -> Vec<PathBuf> {
    let is_pytest = launch.command.iter().any(|it| it.contains("pytest"));
    let files = PYTEST_FILES.iter().filter(|_| is_pytest);
    let texts = files.filter_map(|it| fs::read_small(&launch.folder.join(it)).ok()?);
    let text = String::from_utf8_lossy(&Vec::from_iter(texts).join(&b'\n')).into_owned();
    let folders = pytest_paths(&text)
        .into_iter()
        .map(|it| launch.folder.join(it));
    folders.filter_map(|it| it.canonicalize().ok()).collect()
}

fn pytest_paths(text: &str) -> Vec<&str> {
    let setting = |line| str::split_once(line, '=').filter(|(key, _)| key.trim() == "pythonpath");
    let is_break = |c: char| c.is_whitespace() || "[],'\"".contains(c);
    let words = text
        .lines()
        .filter_map(setting)
        .flat_map(|(_, it)| it.split(is_break));
    words.filter(|it| !it.is_empty()).collect()
}

/// The installations that the command may use: one that it names, else the active one, else the
/// checkout's own and the machine's.
fn prefixes(context: &Context, launch: &Launch<'_>) -> Vec<PathBuf> {
    let prefix_of = |program: &Path| Some(program.parent()?.parent()?.to_owned());
    let is_virtual =
        |it: &PathBuf| it.join("pyvenv.cfg").exists() || it.join("conda-meta").exists();
    let words = launch.command.iter().flat_map(|it| it.split_whitespace());
    let named = (launch.command.iter().map(String::as_str).chain(words))
        .filter(|it| it.contains("bin/"))
        .filter_map(|it| prefix_of(&launch.folder.join(it)));
    let named = Vec::from_iter(named.filter(is_virtual));
    if !named.is_empty() {
        return named;
    }
    let own = [launch.folder, launch.repo.top()].into_iter();
    let own = Vec::from_iter(own.flat_map(|it| USUAL_VIRTUALENVS.map(|name| it.join(name))));
    let program = launch.command.first().map_or("", String::as_str);
    // uv takes the project's environment, whichever is active.
    if program == "uv" {
        return own;
    }
    let locate = |name| which::which_in(name, context.variable("PATH"), launch.folder).ok();
    let on_path = [program, "python3", "python"]
        .into_iter()
        .filter_map(locate)
        .map(|it| behind_shim(context, &it, launch.folder).unwrap_or(it));
    let on_path = Vec::from_iter(on_path.filter_map(|it| prefix_of(&it)));
    let active = context.variable("VIRTUAL_ENV").map(PathBuf::from);
    if let Some(active) = on_path.iter().cloned().chain(active).find(is_virtual) {
        return vec![active];
    }
    let of_user = context
        .variable("HOME")
        .map(|it| Path::new(it).join(".local"));
    let machine = on_path.into_iter().flat_map(|it| [it.join("local"), it]);
    own.into_iter().chain(machine).chain(of_user).collect()
}

/// pyenv, asdf and mise choose a Python by the folder and the environment, so only running their
/// shim tells which. The flags keep that Python from loading any project's code.
fn behind_shim(context: &Context, program: &Path, folder: &Path) -> Option<PathBuf> {
    if !name_of(program).starts_with("python") || name_of(program.parent()?) != "shims" {
        return None;
    }
    let python = Tool::at(context, "python", program);
    let question = python.launch(
        ["-I", "-S", "-c", "import sys; print(sys.executable)"],
        folder,
    );
    let answer = python.capture(question, SHIM_TIME_LIMIT).ok()?;
    let path = answer
        .stdout
        .lines()
        .next_back()
        .filter(|_| answer.status.success());
    path.map(PathBuf::from)
}

/// Whether Python knows a whole package or module by `file`, which lies below a search folder.
pub(super) fn is_entry(file: &Path) -> bool {
    match file.iter().count() {
        1 => file.extension().is_some_and(|it| it == "py"),
        2 => file.ends_with("__init__.py"),
        _ => false,
    }
}

fn site_folders(prefix: PathBuf) -> Vec<PathBuf> {
    let mut versions = fs::children(&prefix.join("lib")).unwrap_or_default();
    versions.retain(|it| name_of(it).starts_with("python") || name_of(it).starts_with("pypy"));
    let sites = |it: PathBuf| [it.join("site-packages"), it.join("dist-packages")];
    versions.into_iter().flat_map(sites).collect()
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|it| it.to_str()).unwrap_or("")
}

fn routes_in(file: &Path) -> Vec<Route> {
    let (name, site) = (name_of(file), file.parent().unwrap_or(file));
    let is_finder = name.starts_with("__editable__") || name.starts_with("_editable_impl_");
    let (loader, parse): (_, fn(&str) -> Vec<String>) = match name.rsplit_once('.') {
        Some((_, "pth")) => (Loader::PythonPath, paths_in_pth),
        Some((_, "py")) if is_finder => (Loader::PythonPackage, paths_in_finder),
        _ => return Vec::new(),
    };
    let text = fs::read_small(file).ok().flatten().unwrap_or_default();
    let text = String::from_utf8_lossy(&text);
    let route = |path: String| {
        // A finder gives a module without its ending, and some give a package by its first file.
        let path = site.join(path.trim_end_matches("/__init__.py"));
        let to = (path.canonicalize()).or_else(|_| path.with_added_extension("py").canonicalize());
        Some(Route {
            by: display_path(file),
            to: to.ok()?,
            loader,
        })
    };
    parse(&text).into_iter().filter_map(route).collect()
}

pub(super) fn paths_in_pth(text: &str) -> Vec<String> {
    let is_path = |it: &&str| !it.is_empty() && !it.starts_with('#') && !it.starts_with("import ");
    let paths = text.lines().map(str::trim_end).filter(is_path);
    paths.map(String::from).collect()
}

/// The absolute paths in the module that setuptools or hatch writes for an editable install.
pub(super) fn paths_in_finder(text: &str) -> Vec<String> {
    let is_mapping = |it: &&str| it.starts_with("MAPPING") || it.contains("map_module(");
    let strings = text.lines().filter(is_mapping).flat_map(strings_in);
    strings.filter(|it| it.starts_with('/')).collect()
}

/// The strings in a line of Python, as `repr` writes them.
fn strings_in(line: &str) -> impl Iterator<Item = String> {
    let mut rest = line.chars();
    std::iter::from_fn(move || {
        let quote = rest.find(|it| matches!(it, '\'' | '"'))?;
        let mut string = String::new();
        loop {
            string.push(match rest.next()? {
                '\\' => escaped(&mut rest)?,
                end if end == quote => return Some(string),
                other => other,
            });
        }
    })
}

/// Takes what follows a backslash.
fn escaped(rest: &mut Chars<'_>) -> Option<char> {
    let length = match rest.next()? {
        'x' => 2,
        'u' => 4,
        'U' => 8,
        't' => return Some('\t'),
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        other => return Some(other),
    };
    let code = u32::from_str_radix(&String::from_iter(rest.take(length)), 16).ok()?;
    Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_paths_of_editable_installs_are_read() {
        let pth = "# comment\r\nimport finder; finder.install()\n/srv/my app/src\r\n\n../rel\n";
        assert_eq!(paths_in_pth(pth), ["/srv/my app/src", "../rel"]);
        let finder = "MAPPING: dict[str, str] = {'a': '/srv/a', 'b': '/srv/b'}\nsep = '/'\n\
                      F.map_module('c', '/srv/c/__init__.py')";
        assert_eq!(
            paths_in_finder(finder),
            ["/srv/a", "/srv/b", "/srv/c/__init__.py"]
        );
    }

    #[rstest::rstest]
    #[case(r#""/Ann's code""#, "/Ann's code")]
    #[case(r#"'/\'a\' "b" c\\d'"#, r#"/'a' "b" c\d"#)]
    #[case(r"'/\t\n\r\xa0\u202f\U000f0000é'", "/\t\n\r\u{a0}\u{202f}\u{f0000}é")]
    fn a_finder_spells_a_path_as_python_does(#[case] literal: &str, #[case] path: &str) {
        let finder = format!("MAPPING = {{'a': {literal}, 'b': '/b'}}");
        assert_eq!(paths_in_finder(&finder), [path, "/b"]);
    }

    #[test]
    fn the_setting_of_pytest_is_read_in_both_syntaxes() {
        let text = "pythonpath = [\"src\", '.']\r\ntestpaths = tests\npythonpath=lib app";
        assert_eq!(pytest_paths(text), ["src", ".", "lib", "app"]);
    }

    #[rstest::rstest]
    #[case("python -m pytest", true)]
    #[case(".venv/bin/python3 -B -c pass", true)]
    #[case("python -I -m pytest", false)]
    #[case("python tests/run.py -m slow", false)]
    #[case("pytest -m slow", false)]
    fn only_some_commands_search_their_folder(#[case] command: &str, #[case] does: bool) {
        let command = Vec::from_iter(command.split(' ').map(String::from));
        assert_eq!(searches_its_folder(&command), does);
    }
}
