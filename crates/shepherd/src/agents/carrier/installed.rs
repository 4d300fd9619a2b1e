//! Reads a carrier's files, and nothing that lies outside its folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{NAME, layout, write};
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::host::Host;
use crate::base::text::display_path;

pub(crate) struct Installed {
    pub host: Host,
    /// Canonical.
    pub root: PathBuf,
}

impl Installed {
    pub fn open(host: Host, root: &Path) -> Result<Self> {
        let invalid = |message: String| Err(Error::new(Code::InvalidValue, message).at(root));
        if !root.is_absolute() {
            return invalid("is relative; give --plugin-root as an absolute path".into());
        }
        let carrier = Self {
            host,
            root: fs::canonical_once_created(root)?,
        };
        if !root.is_dir() {
            return Err(carrier.fault("", Code::FileMissing, "is not a folder"));
        }
        let has_manifest = |host: &Host| root.join(layout::manifest(*host)).exists();
        match Host::ALL.into_iter().find(has_manifest) {
            Some(other) if !has_manifest(&host) => invalid(format!(
                "has no {}, but the manifest for {other}; give --host {other}, or the carrier for {host}",
                layout::manifest(host)
            )),
            _ => Ok(carrier),
        }
    }

    /// A problem with the file at `path`, and the command that writes the file anew.
    pub fn fault(&self, path: impl AsRef<Path>, code: Code, message: impl Into<String>) -> Error {
        let file: PathBuf = self.root.join(path).components().collect();
        Error::new(code, message)
            .try_running(write::restore(self.host, &self.root, &file))
            .at(file)
    }

    /// Gives a problem with `path` its fix.
    pub fn blame(&self, path: &str) -> impl Fn(Error) -> Error {
        move |problem| self.fault(path, problem.code, problem.message)
    }

    pub fn resolve(&self, path: &Path) -> Result<PathBuf> {
        match fs::if_present(self.root.join(path).canonicalize()) {
            Ok(Some(real)) if real.starts_with(&self.root) => Ok(real),
            Ok(Some(real)) => {
                let message = format!(
                    "resolves outside the plugin root, to {}",
                    display_path(&real)
                );
                Err(self.fault(path, Code::LinkedElsewhere, message))
            }
            Ok(None) => Err(self.fault(path, Code::FileMissing, "is missing")),
            Err(error) => Err(self.fault(path, Code::Io, format!("cannot be resolved: {error}"))),
        }
    }

    pub fn text(&self, path: &str) -> Result<String> {
        let real = self.resolve(path.as_ref())?;
        if !real.is_file() {
            return Err(self.fault(path, Code::UnexpectedFileType, "is not a regular file"));
        }
        let bytes = fs::read_small(&real)
            .map_err(self.blame(path))?
            .unwrap_or_default();
        match fs::decode(&bytes, &real).map_err(self.blame(path))? {
            text if text.trim().is_empty() => Err(self.fault(path, Code::InvalidFile, "is empty")),
            text => Ok(text.replace("\r\n", "\n")),
        }
    }

    pub fn json(&self, path: &str) -> Result<Value> {
        let text = self.text(path)?;
        let start = fs::read_start(&self.root.join(path), 3)?.unwrap_or_default();
        if self.host == Host::Codex && start == "\u{feff}".as_bytes() {
            let message = "starts with a byte order mark, which Codex refuses; save it without";
            return Err(self.fault(path, Code::InvalidFile, message));
        }
        serde_json::from_str(&text)
            .map_err(|error| self.fault(path, Code::InvalidFile, format!("is not JSON: {error}")))
    }

    /// Each file that Shepherd wrote here, and whether the file has been edited since.
    pub fn edits(&self) -> Result<BTreeMap<String, bool>> {
        let files = write::digests(&self.root, self.host)?.into_iter();
        let compare = |(path, digest): (String, String)| {
            let is_edited = self
                .text(&path)
                .is_ok_and(|it| write::digest(it.as_bytes()) != digest);
            (path, is_edited)
        };
        Ok(files.map(compare).collect())
    }

    pub fn manifest(&self) -> Result<Value> {
        let path = layout::manifest(self.host);
        match self.json(path)? {
            manifest if manifest["name"] == NAME => Ok(manifest),
            _ => {
                let message = "does not name the plugin \"shepherd\"";
                Err(self.fault(path, Code::InvalidFile, message))
            }
        }
    }
}
