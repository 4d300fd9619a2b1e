//! `docs/architecture.md` gives the rules for imports, and its paths must exist.

use std::collections::{BTreeMap, BTreeSet};

use regex_lite::Regex;
use walkdir::WalkDir;

use super::{in_project, read};

type Module = Vec<String>;

/// Each module of the library with its code, less the comments and the tests.
fn modules() -> BTreeMap<Module, String> {
    let source = in_project("crates/shepherd/src");
    let mut modules = BTreeMap::new();
    for file in WalkDir::new(&source).into_iter().map(Result::unwrap) {
        let path = file.path().strip_prefix(&source).unwrap().to_str().unwrap();
        let Some(path) = path
            .strip_suffix(".rs")
            .filter(|it| it.contains('/') && !it.ends_with("tests"))
        else {
            continue;
        };
        let module: Module = path
            .trim_end_matches("/mod")
            .split('/')
            .map(Into::into)
            .collect();
        let text = std::fs::read_to_string(file.path()).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let code =
            Vec::from_iter(code.lines().filter(|it| !it.trim_start().starts_with("//"))).join("\n");
        modules.insert(module, code);
    }
    modules
}

/// For each name that a `mod.rs` takes from one of its modules, that module.
fn homes_of_reexports(modules: &BTreeMap<Module, String>) -> BTreeMap<Module, Module> {
    let uses = Regex::new(r"\buse (\w+)::(?:\{([^}]*)\}|(\w+))").unwrap();
    let mut homes = BTreeMap::new();
    for (module, code) in modules {
        let below = |name: &str| [&module[..], &[name.trim().into()]].concat();
        for found in uses.captures_iter(code) {
            let (home, names) = (below(&found[1]), found.get(2).or(found.get(3)).unwrap());
            if modules.contains_key(&home) {
                homes.extend(
                    names
                        .as_str()
                        .split(',')
                        .map(|name| (below(name), home.clone())),
                );
            }
        }
    }
    homes
}

/// Each module of the library, with every path of the crate that its code names.
fn imports() -> BTreeMap<Module, BTreeSet<Module>> {
    let paths = Regex::new(r"\b((?:crate|super)(?:::\w+)*)(?:::\{([^}]*)\})?").unwrap();
    let (modules, mut imports) = (modules(), BTreeMap::new());
    let homes = homes_of_reexports(&modules);
    for (module, code) in modules {
        let mut used = BTreeSet::new();
        for found in paths.captures_iter(&code.replace("pub(in crate", "")) {
            for last in found.get(2).map_or("", |it| it.as_str()).split(',') {
                let mut path = module.clone();
                for name in found[1].split("::").chain(last.trim().split("::")) {
                    match name {
                        "crate" => path.clear(),
                        "super" => drop(path.pop()),
                        "" | "self" => {}
                        name => path.push(name.into()),
                    }
                }
                let home = (1..=path.len()).find_map(|length| homes.get(&path[..length]));
                used.insert(home.cloned().unwrap_or(path));
            }
        }
        imports.insert(module, used);
    }
    imports
}

#[test]
fn a_layer_uses_only_those_below_it() {
    let page = read("docs/architecture.md");
    let (_, table) = page
        .split_once("| Folder | Holds | Job |\n|---|---|---|\n")
        .unwrap();
    let layers = Vec::from_iter(table.lines().map_while(|row| row.split('`').nth(1)));
    let rank = |module: &Module| {
        let position = layers.iter().position(|it| *it == module[0]);
        position.unwrap_or_else(|| panic!("the table has no {}", module[0]))
    };
    for (module, used) in imports() {
        let above = Vec::from_iter(
            used.iter()
                .filter(|it| !it.is_empty() && rank(it) < rank(&module)),
        );
        assert!(above.is_empty(), "{module:?} uses {above:?}");
    }
}

#[test]
fn the_modules_of_a_folder_form_no_circle() {
    let imports = imports();
    let mut circles = Vec::new();
    for folder in [
        "front",
        "agents",
        "agents/herd",
        "forge",
        "actions",
        "lane",
        "inspect",
    ] {
        let folder: Module = folder.split('/').map(Into::into).collect();
        let child = |path: &Module| {
            let child = path.get(..=folder.len())?.to_vec();
            (child.starts_with(&folder) && imports.contains_key(&child)).then(|| child.join("/"))
        };
        let mut edges = BTreeSet::new();
        for (module, used) in &imports {
            let from = child(module);
            edges.extend(
                used.iter()
                    .filter_map(|it| from.clone().zip(child(it)))
                    .filter(|(a, b)| a != b),
            );
        }
        // An edge to a module that uses nothing is in no circle.
        while let Some(end) = edges
            .iter()
            .find(|(_, to)| edges.iter().all(|(from, _)| from != to))
            .cloned()
        {
            edges.remove(&end);
        }
        circles.extend(edges);
    }
    assert!(circles.is_empty(), "{circles:#?}");
}

/// Anything defined there would be used by the modules that the file itself uses.
#[test]
fn the_top_of_the_herd_only_reexports() {
    let definition = Regex::new(r"\b(fn|struct|enum|const|type|impl)\b").unwrap();
    let code = &modules()[&["agents", "herd"].map(String::from)[..]];
    assert!(!definition.is_match(code), "{code}");
}

#[test]
fn only_a_front_reads_the_environment_and_the_clock() {
    let reads =
        Regex::new(r"from_environment|env::var|Timestamp::now|which::which(_global)?\(").unwrap();
    let readers = modules()
        .into_iter()
        .filter(|(_, code)| reads.is_match(code));
    assert_eq!(
        Vec::from_iter(readers.map(|(module, _)| module.join("/"))),
        [
            "actions/lane_check",
            "actions/task/api",
            "base/context",
            "front/cli",
            "front/internals/stages"
        ],
        "any other module is given a Context"
    );
    let readers = modules()
        .into_iter()
        .filter(|(_, code)| code.contains("SystemTime::now"));
    assert_eq!(
        Vec::from_iter(readers.map(|(module, _)| module.join("/"))),
        ["base/stamp", "inspect/memory"],
        "these compare it with a file's own time"
    );
}

#[test]
fn the_files_that_the_page_names_exist() {
    let page = read("docs/architecture.md");
    let files = Vec::from_iter(
        page.split('`')
            .filter(|it| it.ends_with(".rs") && !it.contains(' ')),
    );
    assert!(files.len() > 10);
    for file in files {
        let exists = |folder| in_project(folder).join(file).exists();
        assert!(exists("crates/shepherd/src") || exists("."), "{file}");
    }
}
