//! Looks for optional tools, so that a test that lacks one is compiled as ignored.

#[path = "src/tools.rs"]
mod tools;

fn main() {
    // rstest lists the scenario files at compile time, and would miss a new one.
    println!("cargo::rerun-if-changed=../../scenarios");
    for variable in ["PATH", tools::CURRENT_GIT, tools::OLD_GIT] {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    let unshare = std::process::Command::new("unshare")
        .args(["-Urm", "true"])
        .output();
    let found = [
        ("has_lfs", which::which("git-lfs").is_ok()),
        ("has_current_git", tools::current_git().is_some()),
        (
            "has_user_namespaces",
            unshare.is_ok_and(|it| it.status.success()),
        ),
        ("has_old_git", tools::old_git().is_some()),
    ];
    for (name, is_present) in found {
        println!("cargo::rustc-check-cfg=cfg({name})");
        if is_present {
            println!("cargo::rustc-cfg={name}");
        }
    }
}
