//! Changes some fields in the text of a ledger. Notes, comments and all other lines stay.

use super::{Field, Ledger, parser, protect};
use crate::base::error::{Code, Error, Result};
use crate::git::Tip;

#[derive(Debug, Default)]
pub(crate) struct Amendment {
    /// An empty value clears its field.
    pub values: Vec<(Field, String)>,
    /// If there are any, these replace the allowed paths.
    allowed_paths: Vec<String>,
}

impl Amendment {
    pub fn allowing(paths: &[String]) -> Self {
        Self {
            values: Vec::new(),
            allowed_paths: paths.to_vec(),
        }
    }

    pub fn set_base(&mut self, base: Option<&Tip>) {
        let texts = base.map(|it| [it.name.to_string(), it.commit.to_string()]);
        let fields = [Field::BaseRef, Field::BaseSha].into_iter();
        self.values.extend(fields.zip(texts.unwrap_or_default()));
    }

    pub fn apply_to(&self, ledger: &mut Ledger) {
        for (field, value) in &self.values {
            ledger.values.remove(field);
            ledger.set(*field, value);
        }
        if !self.allowed_paths.is_empty() {
            ledger.allowed_paths.clone_from(&self.allowed_paths);
        }
    }

    /// The new text, which is proven to read as the old one with just these changes.
    pub fn edit(&self, text: &str) -> Result<(String, Ledger)> {
        let (mut wanted, places) = (Ledger::parse(text).0, parser::places(text));
        self.apply_to(&mut wanted);
        let mut lines = Vec::from_iter(parser::lines(text).map(str::to_owned));
        let ending = ["\r\n", "\r"].into_iter().find(|it| text.contains(it));
        let ending = ending.unwrap_or("\n");
        for (field, item) in self.items() {
            // A field that is missing goes before the one that every ledger has.
            let own = places.get(&field);
            let anchor = own
                .or(places.get(&Field::AllowedPaths))
                .and_then(|it| it.first());
            let Some(first) = anchor.map(|number| number - 1) else {
                continue;
            };
            let margin = lines[first].len() - lines[first].trim_start_matches([' ', '\t']).len();
            let margin = lines[first][..margin].to_owned();
            own.into_iter()
                .flatten()
                .for_each(|number| lines[number - 1].clear());
            let item = item.iter().map(|line| format!("{margin}{line}{ending}"));
            lines[first].insert_str(0, &String::from_iter(item));
        }
        let edited = lines.concat();
        match Ledger::parse(&edited) {
            (_, Some(fault)) => Err(fault),
            (read, None) if read == wanted => Ok((edited, read)),
            _ => {
                let message = "is laid out in a way that this command cannot keep; edit it by hand";
                Err(Error::new(Code::InvalidFile, message))
            }
        }
    }

    /// The lines of each field. The allowed paths come first, since others may go before those.
    fn items(&self) -> impl Iterator<Item = (Field, Vec<String>)> {
        let head =
            |field: Field, value: &str| format!("- {}: {value}", field.label()).trim_end().into();
        let paths = self
            .allowed_paths
            .iter()
            .map(|it| format!("  - {}", protect(it)));
        let list = Vec::from_iter([head(Field::AllowedPaths, "")].into_iter().chain(paths));
        let values =
            (self.values.iter()).map(move |(field, it)| (*field, vec![head(*field, &protect(it))]));
        (list.len() > 1)
            .then_some((Field::AllowedPaths, list))
            .into_iter()
            .chain(values)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[rstest::rstest]
    #[case::notes_and_comments(
        "- Owner: al\n- Allowed paths: a, b\n  - c\n  # why\n- Branch: x\n## Notes\n- Owner: me",
        Some(
            "- Owner: bo\n- Allowed paths:\n  - `src/**`\n  # why\n- Branch: x\n## Notes\n- Owner: me"
        )
    )]
    #[case::saved_on_windows(
        "* **owner:**\r\n    al\r\n\r\n* Allowed paths:",
        Some("- Owner: bo\r\n\r\n- Allowed paths:\r\n  - `src/**`\r\n")
    )]
    #[case::a_field_is_missing(
        "- Branch: x\r- Allowed paths:\r",
        Some("- Branch: x\r- Owner: bo\r- Allowed paths:\r  - `src/**`\r")
    )]
    #[case::mends_the_field(
        "- Owner:\n- Allowed paths: not a path\n",
        Some("- Owner: bo\n- Allowed paths:\n  - `src/**`\n")
    )]
    #[case::another_fault("- Branch: x\n- Branch: y\n- Allowed paths:\n", None)]
    #[case::no_ledger("", None)]
    fn only_those_fields_change(#[case] before: &str, #[case] after: Option<&str>) {
        let mut amendment = Amendment::allowing(&["src/**".into()]);
        amendment.values.push((Field::Owner, "bo".into()));
        assert_eq!(amendment.edit(before).ok().map(|it| it.0).as_deref(), after);
    }
}
