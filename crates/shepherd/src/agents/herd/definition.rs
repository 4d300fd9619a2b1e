//! An agent definition: Markdown with YAML front matter.

use std::fmt;
use std::path::Path;

use schemars::JsonSchema;
use serde::de::{Error as _, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::queue::MAX_BYTES;
use crate::base::error::{Code, Error, Result};
use crate::base::fs;
use crate::base::host::Host;
use crate::base::text::{front_matter, letters};

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub(crate) struct Definition {
    pub name: String,
    pub description: String,
    #[serde(flatten)]
    pub runner: Runner,
    /// `None` inherits the parent's.
    pub model: Option<String>,
    pub thinking: Option<String>,
    /// `None` leaves the host's own set.
    pub tools: Option<Vec<String>>,
    #[serde(skip)]
    pub prompt: String,
    #[serde(rename = "promptMode")]
    pub prompt_mode: PromptMode,
    /// Whether the agent always runs in a fence.
    pub fence: bool,
    /// Other programs read these files too, so such keys are reported and not refused.
    #[serde(rename = "unknownKeys")]
    pub unknown_keys: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Runner {
    Host(Host),
    /// Never empty.
    Command(Vec<String>),
}

/// What the prompt does to the host's own system prompt.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PromptMode {
    Append,
    Replace,
}

impl Definition {
    /// What the definition asks for in vain.
    pub fn warnings(&self) -> Vec<String> {
        let unknown = self.unknown_keys.iter();
        let unknown =
            unknown.map(|key| format!("the definition's key {key:?} means nothing to Shepherd"));
        let beyond_codex = [
            (
                self.tools.is_some(),
                "Codex has no way to limit its tools, so `tools` does not bind this agent",
            ),
            (
                self.prompt_mode == PromptMode::Replace,
                "Codex keeps its own system prompt, whatever `promptMode` says",
            ),
        ];
        let unmet = beyond_codex
            .into_iter()
            .filter(|(is_asked, _)| *is_asked && self.runner == Runner::Host(Host::Codex));
        unknown.chain(unmet.map(|(_, it)| it.to_owned())).collect()
    }

    /// `default_host` serves a definition that names neither a host nor a command.
    pub fn parse(bytes: &[u8], path: &Path, default_host: Option<Host>) -> Result<Self> {
        let invalid = |message: String| Error::new(Code::InvalidFile, message).at(path);
        let text = fs::decode(bytes, path)?
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        let (yaml, body) = front_matter(&text).ok_or_else(|| {
            invalid(
                "has no front matter; put `name` and the rest between two unindented `---` lines at the top"
                    .into(),
            )
        })?;
        if body.len() > MAX_BYTES {
            return Err(Error::new(Code::TooLarge, "its prompt is longer than 64 KiB").at(path));
        }
        let fields: Fields = serde_saphyr::from_str(&yaml).map_err(|error| {
            let any_line = |is_so: fn(&str) -> bool| yaml.lines().any(is_so);
            let hint = if any_line(|it| it.matches(": ").count() > 1) {
                "; a value with `: ` in it needs quotes"
            } else if !fs::lookalike_hint(&yaml).is_empty() {
                fs::lookalike_hint(&yaml)
            } else if any_line(|it| {
                it.trim_end().trim_end_matches(':').contains(':') && !it.contains(": ")
            }) {
                "; put a space after each key's colon"
            } else {
                ""
            };
            invalid(format!("{}{hint}", error.without_snippet()))
        })?;
        fields.complete(body.trim(), default_host).map_err(invalid)
    }
}

#[derive(Default)]
struct Fields {
    name: Option<String>,
    description: Option<String>,
    host: Option<String>,
    command: Option<Vec<String>>,
    model: Option<String>,
    thinking: Option<String>,
    tools: Option<Tools>,
    prompt_mode: Option<String>,
    fence: Option<String>,
    unknown: Vec<String>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "`tools` must be a list, or names between commas"
)]
enum Tools {
    Line(String),
    List(Vec<String>),
}

impl Fields {
    fn complete(self, prompt: &str, default_host: Option<Host>) -> Result<Definition, String> {
        let filled = |text: Option<String>| {
            text.map(|it| it.trim().to_owned())
                .filter(|it| !it.is_empty())
        };
        let required = |key: &str, text| filled(text).ok_or(format!("`{key}` is missing"));
        let own = |key: &str, text| {
            let text = filled(text).filter(|it| !it.eq_ignore_ascii_case("default"));
            text.map(|it| plain_word(key, it)).transpose()
        };
        let (name, description) = (
            plain_word("name", required("name", self.name)?)?,
            required("description", self.description)?,
        );
        let runner = match (filled(self.host), self.command) {
            (Some(host), None) => Runner::Host(
                Host::named(&host)
                    .ok_or(format!("{host:?} is no host; expected claude, codex or pi"))?,
            ),
            (None, Some(command)) if command.first().is_some_and(|it| !it.is_empty()) => {
                Runner::Command(command)
            }
            (None, Some(_)) => return Err("`command` names no program".into()),
            (Some(_), Some(_)) => return Err("has both `host` and `command`; keep one".into()),
            (None, None) => Runner::Host(
                default_host
                    .ok_or("needs `host` (claude, codex or pi) or `command` (a list of words)")?,
            ),
        };
        let tools = self.tools.map(|tools| match tools {
            Tools::Line(line) => line.split(',').map(str::to_owned).collect(),
            Tools::List(list) => list,
        });
        let tools = tools.map(|names: Vec<String>| {
            let names = names.into_iter().filter_map(|it| filled(Some(it)));
            names.map(tool_name).collect()
        });
        let prompt_mode = match filled(self.prompt_mode)
            .map(|it| it.to_lowercase())
            .as_deref()
        {
            None | Some("append") => PromptMode::Append,
            Some("replace") => PromptMode::Replace,
            Some(other) => {
                return Err(format!(
                    "`promptMode` is {other:?}; expected append or replace"
                ));
            }
        };
        let fence = match filled(self.fence).map(|it| it.to_lowercase()).as_deref() {
            None | Some("false" | "no" | "off") => false,
            Some("true" | "yes" | "on") => true,
            Some(other) => return Err(format!("`fence` is {other:?}; expected true or false")),
        };
        Ok(Definition {
            fence,
            name,
            description,
            runner,
            model: own("model", self.model)?,
            thinking: own("thinking", self.thinking)?.map(|it| it.to_lowercase()),
            tools: tools.transpose()?,
            prompt: prompt.to_owned(),
            prompt_mode,
            unknown_keys: self.unknown,
        })
    }
}

fn plain_word(key: &str, value: String) -> Result<String, String> {
    let fault = match value.chars().next() {
        Some('-') => "which the host would take for an option",
        Some('“' | '‘') => "in curly quotes; retype them as straight ones",
        _ => return Ok(value),
    };
    Err(format!("`{key}` has {value:?}, {fault}"))
}

/// Only the pattern in a name such as `Bash(git diff)` may have spaces.
fn tool_name(name: String) -> Result<String, String> {
    let mut bare = name.chars().take_while(|it| *it != '(');
    match bare.any(|it| it.is_whitespace() || it == ';') {
        true => Err(format!(
            "`tools` has {name:?}; put commas between the names"
        )),
        false => plain_word("tools", name),
    }
}

/// By hand, because keys may be in any case, and `off` or `1.10` must stay text.
impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Fields {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("lines of `key: value`")
    }

    fn visit_map<M: MapAccess<'de>>(mut self, mut map: M) -> Result<Self, M::Error> {
        let mut seen = std::collections::HashSet::new();
        while let Some(key) = map.next_key::<String>()? {
            if !seen.insert(letters(&key)) {
                return Err(M::Error::custom(format!("`{key}` is given twice")));
            }
            match letters(&key).as_str() {
                "name" => self.name = map.next_value()?,
                "description" => self.description = map.next_value()?,
                "host" => self.host = map.next_value()?,
                "model" => self.model = map.next_value()?,
                "thinking" => self.thinking = map.next_value()?,
                "tools" => self.tools = map.next_value()?,
                "promptmode" => self.prompt_mode = map.next_value()?,
                "fence" => self.fence = map.next_value()?,
                "command" => {
                    self.command = map.next_value().map_err(|_| {
                        M::Error::custom(
                            "`command` must be a list of words, such as [sh, agent.sh]",
                        )
                    })?;
                }
                _ => {
                    map.next_value::<IgnoredAny>()?;
                    self.unknown.push(key);
                }
            }
        }
        Ok(self)
    }
}
