//! The scripts that make and try a release, with the binary under test.

use std::path::{Path, PathBuf};

use gitfixture::{Fixture, Step, Variant, needs_user_namespaces};

use crate::support::{SHEPHERD, run};

fn script(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../.ci")
        .join(name)
}

/// A small stand-in for the binary, which runs `prelude` and then the real one.
fn wrapped(prelude: &str) -> (Fixture, PathBuf) {
    let mut fixture = Fixture::new(Variant::default());
    let (path, text) = (
        "{home}/shepherd",
        format!("{prelude}\nexec '{SHEPHERD}' \"$@\""),
    );
    fixture.step(Step::Script {
        path: path.into(),
        text,
    });
    let binary = fixture.path(path);
    (fixture, binary)
}

#[test]
fn binstall_finds_the_archive_and_the_binary_in_it() {
    const TARGET: &str = "aarch64-unknown-linux-gnu";
    let manifest: toml::Table = include_str!("../crates/shepherd/Cargo.toml")
        .parse()
        .unwrap();
    let binstall = &manifest["package"]["metadata"]["binstall"];
    let filled = |key: &str| {
        let template = binstall[key].as_str().unwrap();
        template
            .replace("{ name }", env!("CARGO_PKG_NAME"))
            .replace("{ version }", env!("CARGO_PKG_VERSION"))
            .replace("{ target }", TARGET)
            .replace("{ bin }", "shepherd")
    };
    let (mut fixture, binary) = wrapped("");
    fixture.enter("{home}");
    let mut archive = fixture.command(script("archive"));
    let ran = run(archive.arg(binary).args([TARGET, "dist"]));
    assert_eq!(ran.code, 0, "{ran:?}");

    // The release's tag is the one that `.ci/package` insists on.
    let release = concat!("{ repo }/releases/download/v", env!("CARGO_PKG_VERSION"));
    let file = filled("pkg-url").replace(release, "dist");
    assert_eq!(filled("pkg-fmt"), "tgz");
    let ran = run(fixture.command("tar").args(["-xzf", &file]));
    assert_eq!(ran.code, 0, "{ran:?}");
    let unpacked = fixture.path(&filled("bin-dir"));
    let version = run(fixture.command(unpacked).arg("--version")).stdout;
    assert_eq!(
        version,
        concat!("shepherd ", env!("CARGO_PKG_VERSION"), "\n")
    );
}

needs_user_namespaces! {
    /// One run shows both that every real command works there, and that a new one would be missed.
    #[test]
    fn the_smoke_test_lacks_only_a_command_that_it_does_not_know() {
        let (fixture, binary) = wrapped(r#"[ "$1" != --help ] || echo '  novelty       Is new'"#);
        let mut smoke = fixture.command(script("smoke"));
        let ran = run(smoke.arg(binary).env("PATH", std::env::var_os("PATH").unwrap()));
        assert_eq!((ran.code, ran.stdout.as_str()), (1, "novelty\n"), "{ran:?}");
    }
}
