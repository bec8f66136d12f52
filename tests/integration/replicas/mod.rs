mod agreement;
mod faults;
mod jobs;
mod outages;
