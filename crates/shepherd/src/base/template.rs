//! Renders minijinja templates. Values are text, and are never evaluated.

use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde::Serialize;

use crate::base::error::{Code, Error, Result};

/// The text of a file under `templates/`, embedded in the binary.
macro_rules! embedded {
    ($path:expr) => {
        include_str!(concat!(env!("SHEPHERD_TEMPLATES"), "/", $path))
    };
}
pub(crate) use embedded;

/// An undefined value is an error, and nothing is escaped or can be loaded.
pub(crate) fn environment() -> Result<Environment<'static>, minijinja::Error> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_syntax(
        SyntaxConfig::builder()
            .keep_trailing_newline(true)
            .build()?,
    );
    Ok(environment)
}

pub(crate) fn render(template: &str, values: &impl Serialize) -> Result<String> {
    let text = environment().and_then(|it| it.render_str(template, Serde(values)));
    text.map_err(|error| {
        Error::new(
            Code::InvalidFile,
            format!("cannot render a template: {error}"),
        )
    })
}
