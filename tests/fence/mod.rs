mod edits;
mod hosts;
mod kernel;
