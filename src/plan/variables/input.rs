//! `${input:ID}`: whose text an answer is, and the rules that it must keep.

use super::{Expander, editor_only, unresolved};
use crate::error::{Error, INVALID_ARGUMENT, Result};
use crate::pattern::Pattern;
use crate::plan::text::{Text, View};
use crate::plan::{Argument, MASK, Source};
use crate::tasks_json::{INVALID_TASK, Input, InputKind, InputRule};

impl Expander<'_> {
    pub(super) fn input(&mut self, id: &str) -> Result<Text> {
        let variable = format!("input:{id}");
        let undefined = || unresolved(&variable, "`inputs` has none with this id");
        let input = self
            .definition
            .scope
            .inputs
            .get(id)
            .ok_or_else(undefined)?
            .as_ref()
            .map_err(Error::clone)?;
        let rules: Vec<_> = [self.root, self.definition]
            .into_iter()
            .filter_map(|task| task.mcp.inputs.get(id))
            .collect();
        if let Some(preset) = self.host.preset_input(id) {
            if !input.is_password && input.default.as_deref() != Some(preset) {
                self.presets.insert(id.into(), preset.into());
            }
            return self.checked_answer(id, input, &rules, preset);
        }
        let choices = match &input.kind {
            InputKind::Command(_) => return Err(editor_only(&variable)),
            InputKind::Pick(choices) => choices.clone(),
            InputKind::Prompt => Vec::new(),
        };
        let rule = InputRule {
            pattern: rules.iter().find_map(|rule| rule.pattern.clone()),
            split: rules.iter().any(|rule| rule.split),
        };
        let argument = Argument {
            name: id.into(),
            source: Source::Input(id.into()),
            description: input.description.clone(),
            choices: choices.clone(),
            default: input.default.clone(),
            is_required: input.default.is_none(),
            is_password: input.is_password,
            rule,
        };
        match self.answer(argument)?.or(input.default.as_deref()).filter(|_| self.answers.is_some())
        {
            Some(value) => self.checked_answer(id, input, &rules, value),
            None => {
                for value in choices.iter().map(|(value, _)| value).chain(&input.default) {
                    self.expand_if_possible(value);
                }
                rules
                    .iter()
                    .try_for_each(|rule| pattern_of(id, rule).map(drop))
                    .map(|()| Text::default())
            }
        }
    }

    fn checked_answer(
        &mut self,
        id: &str,
        input: &Input,
        rules: &[&InputRule],
        value: &str,
    ) -> Result<Text> {
        let invalid = |why: String| INVALID_ARGUMENT.error(format!("the argument `{id}` {why}"));
        let choices = if let InputKind::Pick(choices) = &input.kind { &choices[..] } else { &[] };
        if input.default.as_deref() == Some(value)
            || choices.iter().any(|(choice, _)| choice == value)
        {
            return self.authors_answer(value, input.is_password);
        }
        if !choices.is_empty() {
            let choices: Vec<_> = choices.iter().map(|(choice, _)| format!("'{choice}'")).collect();
            return Err(invalid(format!("must be one of {}", choices.join(", "))));
        }
        for rule in rules {
            if pattern_of(id, rule)?.is_some_and(|mut pattern| !pattern.is_match(value)) {
                return Err(invalid(format!(
                    "must match {}",
                    rule.pattern.as_deref().unwrap_or_default()
                )));
            }
        }
        let mut caller = self.callers(id, value.to_owned());
        if rules.iter().any(|rule| rule.split) {
            caller.words = Some(
                shlex::split(value)
                    .ok_or_else(|| invalid("has a quote that is not closed".into()))?,
            );
        }
        caller.may_start_with_dash = rules.iter().any(|rule| rule.split || rule.pattern.is_some())
            || input.default.as_ref().is_some_and(|default| default.starts_with('-'));
        caller.is_secret = input.is_password;
        if input.is_password {
            self.secrets.extend(caller.words().iter().cloned().chain([value.to_owned()]));
        }
        Ok(caller.into())
    }

    pub(super) fn authors_answer(&mut self, value: &str, is_password: bool) -> Result<Text> {
        let text = self.expand(value)?;
        if !is_password {
            return Ok(text);
        }
        self.secrets.push(text.flatten(View::Real));
        Ok(text.shown_as(MASK))
    }
}

fn pattern_of(id: &str, rule: &InputRule) -> Result<Option<Pattern>> {
    let invalid =
        |why| INVALID_TASK.error(format!("`options.mcp.inputs.{id}.pattern` is not valid: {why}"));
    rule.pattern.as_deref().map(Pattern::whole).transpose().map_err(invalid)
}
