//! The macOS jail: a Seatbelt profile, applied by `sandbox-exec`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::fence::Access;
use super::{FenceRules, JailRules, NotStarted};
use crate::base::process::{Cancel, Child, Launch};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// Takes the canary and then the writable roots. A failure to apply the profile exits otherwise.
const PROBE: &str = r#"
    (: >"$0") 2>/dev/null && exit 90
    for root; do : >"$root/.shepherd-probe" && rm "$root/.shepherd-probe" || exit 91; done"#;

/// Takes pairs of a path and whether that should be writable.
const FENCE_PROBE: &str = r#"
    while [ $# -gt 0 ]; do
        if [ -w "$1" ]; then $2 || exit 90; else ! $2 || exit 91; fi
        shift 2
    done"#;

/// Apple's own tools write here whatever `TMPDIR` says. Only its owner can enter such a folder.
const USERS_TEMPORARY_FOLDER: &str = "^/private/var/folders/[^/]+/[^/]+/T(/|$)";

pub(super) fn start(
    launch: Launch,
    rules: &JailRules,
    cancel: Cancel,
) -> Result<Child, NotStarted> {
    if rules.with_mounts {
        return Err(NotStarted::NoJail(
            "this system has no mount namespaces".into(),
        ));
    }
    find_program(&launch)?;
    let profile = profile(rules).ok_or_else(not_utf8)?;
    let paths = [&rules.canary].into_iter().chain(&rules.writable);
    probe(&profile, PROBE, paths.map(OsString::from), &cancel)?;
    let confined = under(&profile, launch);
    confined.start(cancel).map_err(NotStarted::Command)
}

/// To `sandbox-exec`, a missing program is only an exit status, as if the program had run and failed.
fn find_program(launch: &Launch) -> Result<PathBuf, NotStarted> {
    let path = launch.env.iter().rfind(|(name, _)| name == "PATH");
    let path = path.map_or("/usr/bin:/bin".as_ref(), |(_, it)| it.as_os_str());
    which::which_in(&launch.program, Some(path), &launch.folder)
        .map_err(|_| NotStarted::Command(std::io::ErrorKind::NotFound.into()))
}

/// A profile that has passed its probe.
pub(super) fn fence_profile(rules: &FenceRules, cancel: &Cancel) -> Result<String, NotStarted> {
    let layers = rules.layers();
    let profile = layered(&layers).ok_or_else(not_utf8)?;
    let pairs = layers
        .into_iter()
        .flat_map(|(path, access)| [path.into(), (access == Access::Writable).to_string().into()]);
    let words = ["probe".into()].into_iter().chain(pairs);
    probe(&profile, FENCE_PROBE, words, cancel).map(|()| profile)
}

pub(super) fn under(profile: &str, launch: Launch) -> Launch {
    let own = [
        "-p".into(),
        profile.into(),
        "--".into(),
        launch.program.into(),
    ];
    Launch {
        program: SANDBOX_EXEC.into(),
        args: own.into_iter().chain(launch.args).collect(),
        ..launch
    }
}

fn probe(
    profile: &str,
    script: &str,
    words: impl Iterator<Item = OsString>,
    cancel: &Cancel,
) -> Result<(), NotStarted> {
    let mut shell = Launch::of_script(script);
    shell.args.extend(words);
    let probed = (under(profile, shell).start(cancel.clone())).and_then(|mut it| it.finish());
    let failure = match probed.map(|exit| (exit.status.code(), exit.stderr)) {
        Ok((Some(0), _)) => return Ok(()),
        Ok((Some(90), _)) => "a write outside the jail succeeded".to_owned(),
        Ok((Some(91), _)) => "a write to a granted folder failed".to_owned(),
        Ok((_, stderr)) => format!(
            "sandbox-exec failed: {}",
            String::from_utf8_lossy(&stderr).trim()
        ),
        Err(error) => format!("cannot run sandbox-exec: {error}"),
    };
    Err(NotStarted::NoJail(failure))
}

fn not_utf8() -> NotStarted {
    NotStarted::NoJail("a path is not UTF-8".into())
}

fn layered(layers: &[(PathBuf, Access)]) -> Option<String> {
    let rules = layers.iter().map(|(path, access)| rule(path, *access));
    Some(format!(
        "(version 1)\n(allow default)\n{}",
        rules.collect::<Option<String>>()?
    ))
}

fn rule(path: &Path, access: Access) -> Option<String> {
    let verb = match access {
        Access::Writable => "allow",
        Access::ReadOnly => "deny",
    };
    Some(format!(
        "({verb} file-write* (subpath {}))\n",
        quoted(path)?
    ))
}

/// The last matching rule wins. `None` if a path cannot be written in a profile.
fn profile(rules: &JailRules) -> Option<String> {
    let protected = rules.protected.iter().chain([&rules.canary]);
    let protected = protected.map(|it| rule(it, Access::ReadOnly));
    let writable = rules.writable.iter().map(|it| rule(it, Access::Writable));
    let roots: String = protected.chain(writable).collect::<Option<_>>()?;
    let network = match rules.no_network {
        true => "(deny network*)\n(allow network* (local unix) (remote unix))\n",
        false => "",
    };
    Some(format!(
        "(version 1)\n(allow default)\n(deny file-write*)\n\
         (allow file-write-data (regex #\"^/dev/(null|zero|ptmx|tty|ttys[0-9]+|fd/[0-9]+)$\"))\n\
         (allow file-write* (regex #\"{USERS_TEMPORARY_FOLDER}\"))\n\
         {roots}{network}"
    ))
}

fn quoted(path: &Path) -> Option<String> {
    Some(format!(
        "\"{}\"",
        path.to_str()?.replace('\\', "\\\\").replace('"', "\\\"")
    ))
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStringExt;

    use super::*;

    fn rules(root: impl Into<PathBuf>, no_network: bool) -> JailRules {
        JailRules {
            writable: vec![root.into()],
            no_network,
            ..JailRules::default()
        }
    }

    #[test]
    fn writes_are_denied_and_then_allowed_root_by_root() {
        let profile = profile(&rules("/private/tmp/run", false)).unwrap();
        assert!(profile.starts_with("(version 1)\n(allow default)\n(deny file-write*)\n"));
        assert!(profile.ends_with("(allow file-write* (subpath \"/private/tmp/run\"))\n"));
    }

    #[test]
    fn the_users_temporary_folder_is_open_but_for_the_bindings_in_it() {
        let pattern = regex_lite::Regex::new(USERS_TEMPORARY_FOLDER).unwrap();
        let is_open = |name| pattern.is_match(&format!("/private/var/folders/zz/a_b/{name}"));
        assert_eq!(
            ["T", "T/xcrun_db", "C/x", "Tx"].map(is_open),
            [true, true, false, false]
        );
        let mut rules = rules("/run", false);
        rules.protected.push("/docs".into());
        let profile = profile(&rules).unwrap();
        let at = |text| profile.find(text).unwrap();
        assert!(at(USERS_TEMPORARY_FOLDER) < at("(deny file-write* (subpath \"/docs\"))"));
    }

    #[test]
    fn in_a_fence_the_inner_rule_comes_last() {
        let rules = FenceRules {
            writable: vec!["/main/lane".into()],
            read_only: std::sync::Arc::new(|| vec!["/main/lane/inner".into(), "/main".into()]),
            watched: Vec::new(),
        };
        assert_eq!(
            layered(&rules.layers()).unwrap(),
            "(version 1)\n(allow default)\n(deny file-write* (subpath \"/main\"))\n\
             (allow file-write* (subpath \"/main/lane\"))\n\
             (deny file-write* (subpath \"/main/lane/inner\"))\n"
        );
    }

    #[test]
    fn a_path_cannot_add_a_rule() {
        let profile = profile(&rules(r#"/x\")) (allow file-write* (subpath "/"#, false)).unwrap();
        assert!(
            profile.ends_with("(subpath \"/x\\\\\\\")) (allow file-write* (subpath \\\"/\"))\n")
        );
        assert_eq!(
            super::profile(&rules(OsString::from_vec(vec![b'/', 0xff]), false)),
            None
        );
    }

    #[test]
    fn a_missing_program_is_not_started() {
        let start = |program: &str| {
            let launch = Launch {
                program: program.into(),
                ..Launch::of_script("")
            };
            start(launch, &JailRules::default(), Cancel::on_signal())
        };
        assert!(matches!(
            start("no-such-program"),
            Err(NotStarted::Command(_))
        ));
        assert!(!matches!(start("sh"), Err(NotStarted::Command(_))));
    }

    #[test]
    fn the_network_is_denied_only_on_request() {
        let denies = |no_network| {
            profile(&rules("/x", no_network))
                .unwrap()
                .contains("(deny network*)")
        };
        assert_eq!((denies(true), denies(false)), (true, false));
    }
}
