//! The macOS jail: a Seatbelt profile, applied by `sandbox-exec`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{JailRules, NotStarted};
use crate::base::process::{Cancel, Child, Input, Launch};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// Takes the canary and then the writable roots. A failure to apply the profile exits otherwise.
const PROBE: &str = r#"
    (: >"$0") 2>/dev/null && exit 90
    for root; do : >"$root/.shepherd-probe" && rm "$root/.shepherd-probe" || exit 91; done"#;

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
    let profile =
        profile(rules).ok_or(NotStarted::NoJail("a writable path is not UTF-8".into()))?;
    let confined = |words: Vec<OsString>, input| Launch {
        program: SANDBOX_EXEC.into(),
        args: [
            vec!["-p".into(), profile.as_str().into(), "--".into()],
            words,
        ]
        .concat(),
        folder: launch.folder.clone(),
        env: launch.env.clone(),
        input,
    };

    let paths = [&rules.canary]
        .into_iter()
        .chain(&rules.writable)
        .map(OsString::from);
    let probe = ["/bin/sh", "-c", PROBE]
        .map(OsString::from)
        .into_iter()
        .chain(paths);
    let probed = confined(probe.collect(), Input::Nothing)
        .start(cancel.clone())
        .and_then(|mut it| it.finish());
    let failure = match probed.map(|exit| (exit.status.code(), exit.stderr)) {
        Ok((Some(0), _)) => {
            let words = [vec![launch.program.clone().into()], launch.args.clone()].concat();
            return confined(words, Input::Inherited)
                .start(cancel.clone())
                .map_err(NotStarted::Command);
        }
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

/// The last matching rule wins. `None` if a path cannot be written in a profile.
fn profile(rules: &JailRules) -> Option<String> {
    let allow = |root: &PathBuf| Some(format!("(allow file-write* (subpath {}))\n", quoted(root)?));
    let roots: String = rules.writable.iter().map(allow).collect::<Option<_>>()?;
    let network = match rules.no_network {
        true => "(deny network*)\n(allow network* (local unix) (remote unix))\n",
        false => "",
    };
    Some(format!(
        "(version 1)\n(allow default)\n(deny file-write*)\n\
         (allow file-write-data (regex #\"^/dev/(null|zero|ptmx|tty|ttys[0-9]+|fd/[0-9]+)$\"))\n\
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
    fn the_network_is_denied_only_on_request() {
        let denies = |no_network| {
            profile(&rules("/x", no_network))
                .unwrap()
                .contains("(deny network*)")
        };
        assert_eq!((denies(true), denies(false)), (true, false));
    }
}
