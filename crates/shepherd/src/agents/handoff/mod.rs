//! A handoff: what its writer claims, and, kept apart, what Shepherd sees.

mod claims;
mod observed;
mod template;

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use claims::Source;
pub(crate) use template::Template;

use crate::base::context::Context;
use crate::base::error::{Code, Error, Result};
use crate::base::fs::{self, Folder};
use crate::base::text::display_path;
use crate::lane::status::Observation;

#[derive(Serialize, JsonSchema)]
pub(crate) struct Handoff {
    schema: &'static str,
    pub text: String,
    observation: Option<Observation>,
    /// The context's keys that the template has no use for.
    pub unused: Vec<String>,
    pub output: Option<String>,
    /// False if the output already held this text.
    created: Option<bool>,
}

impl Handoff {
    pub fn render(
        context: &Context,
        template: &Template,
        source: Source,
        worktree: Option<&Path>,
    ) -> Result<Self> {
        let claims = claims::read(source, template.fields())?;
        let mut text = template.render(&claims)?;
        let seen = worktree.map(|it| observed::take(context, it)).transpose()?;
        if let Some((_, section)) = &seen {
            text = format!(
                "{}\n\n{section}",
                observed::without_lookalikes(text.trim_end())
            );
        }
        Ok(Self {
            schema: "shepherd.handoff.v1",
            text,
            observation: seen.map(|(observation, _)| observation),
            unused: claims.unused,
            output: None,
            created: None,
        })
    }

    /// Creates `path` whole, unless a file is already there.
    pub fn save(&mut self, path: &Path) -> Result<()> {
        let name = path.file_name().and_then(|it| it.to_str());
        let is_folder = path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/");
        let (folder, name) = path
            .parent()
            .zip(name)
            .filter(|_| !is_folder)
            .ok_or_else(|| {
                Error::new(Code::InvalidValue, "give --output a file's name, in UTF-8").at(path)
            })?;
        let folder = fs::canonical_once_created(&Path::new(".").join(folder))?;
        std::fs::create_dir_all(&folder)
            .map_err(|error| Error::io("create the folder", &folder, error))?;
        self.created = Some(Folder::open(&folder)?.publish(name, self.text.as_bytes())?);
        self.output = Some(display_path(&folder.join(name)));
        Ok(())
    }
}
