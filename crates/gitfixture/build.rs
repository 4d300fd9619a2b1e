//! Looks for optional tools, so that a test that lacks one is compiled as ignored.

#[allow(dead_code, reason = "the scenario runner looks for its own tools")]
#[path = "src/tools.rs"]
mod tools;

fn main() {
    for variable in ["PATH", "NODE_PATH", tools::NODE, tools::OLD_GIT] {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    let unshare = std::process::Command::new("unshare")
        .args(["-Urm", "true"])
        .output();
    let has_namespaces = unshare.is_ok_and(|it| it.status.success());
    let user = std::process::Command::new("id").arg("-u").output();
    let has_tmux = which::which("tmux").is_ok();
    let packages = std::path::PathBuf::from(std::env::var_os("NODE_PATH").unwrap_or_default());
    let has_packages =
        which::which(tools::node()).is_ok() && packages.join("@openai/codex").exists();
    let found = [
        ("has_gh", has_packages && which::which("gh").is_ok()),
        ("has_tmux", has_tmux),
        (
            "has_shells",
            has_tmux && ["zsh", "fish"].iter().all(|it| which::which(it).is_ok()),
        ),
        ("has_peers", has_tmux && has_packages),
        ("has_user_namespaces", has_namespaces),
        (
            "has_root",
            has_namespaces && user.is_ok_and(|it| it.stdout == b"0\n"),
        ),
        (
            "has_chromium",
            ["chromium", "chromedriver"]
                .iter()
                .all(|it| which::which(it).is_ok()),
        ),
        ("has_non_utf8_names", tools::takes_non_utf8_names()),
        ("has_case_sensitivity", tools::is_case_sensitive()),
        ("has_strace", which::which("strace").is_ok()),
        ("has_old_git", tools::old_git().is_some()),
    ];
    for (name, is_present) in found {
        println!("cargo::rustc-check-cfg=cfg({name})");
        if is_present {
            println!("cargo::rustc-cfg={name}");
        }
    }
}
