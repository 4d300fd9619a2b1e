mod board;
mod content_id;
mod receipts;
mod records;
mod scenarios;
