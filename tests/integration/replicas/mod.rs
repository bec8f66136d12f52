mod agreement;
mod faults;
mod outages;
