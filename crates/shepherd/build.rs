//! Locates the templates that the binary embeds.

use std::path::Path;

fn main() {
    // The symlink puts them into `cargo package`. A checkout without symlinks has only the original.
    let linked = Path::new("templates").is_dir();
    let folder = if linked {
        "templates"
    } else {
        "../../templates"
    };
    println!("cargo::rerun-if-changed=build.rs");
    println!(
        "cargo::rustc-env=SHEPHERD_TEMPLATES={}/{folder}",
        env!("CARGO_MANIFEST_DIR")
    );
}
