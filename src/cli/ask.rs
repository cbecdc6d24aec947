//! Asks a person at a terminal for a task's missing inputs.

use dialoguer::{Input, Password, Select};

use crate::error::{MISSING_ARGUMENT, Result};
use crate::plan::Argument;
use crate::tasks_json::json::Object;
use crate::text::one_line;

pub fn for_missing(arguments: &[Argument], given: &mut Object) -> Result<()> {
    for argument in arguments.iter().filter(|argument| argument.is_required) {
        if !given.contains_key(&argument.name) && !given.contains_key(argument.source.id()) {
            let answer = ask(argument).map_err(|e| {
                MISSING_ARGUMENT.error(format!("No answer for `{}`: {e}", argument.name))
            })?;
            given.insert(argument.name.clone(), answer.into());
        }
    }
    Ok(())
}

fn ask(argument: &Argument) -> dialoguer::Result<String> {
    let prompt =
        one_line(argument.description.as_ref().unwrap_or(&argument.name).trim_end_matches(':'));
    if !argument.choices.is_empty() {
        let items =
            argument.choices.iter().map(|(value, label)| one_line(label.as_ref().unwrap_or(value)));
        let chosen = Select::new().with_prompt(prompt).items(items).default(0).interact()?;
        Ok(argument.choices[chosen].0.clone())
    } else if argument.is_password {
        Password::new().with_prompt(prompt).allow_empty_password(true).interact()
    } else {
        Input::new().with_prompt(prompt).allow_empty(true).interact_text()
    }
}
