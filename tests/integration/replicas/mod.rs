mod agreement;
mod faults;
mod half_alive;
mod jobs;
mod locks;
mod outages;
mod reconnection;
mod shortcuts;
