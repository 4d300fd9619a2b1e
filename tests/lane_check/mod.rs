mod advice;
mod command_line;
mod findings;
mod properties;
mod stopping;
