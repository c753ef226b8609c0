//! Closes orders that are not paid in time.

use std::{env, error::Error, time::Duration};

use delayq::{
    Client,
    proto::{Message, ScheduleRequest},
};

const QUEUE: &str = "order-timeouts";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let client = Client::new(&env::var("DELAYQ_SERVER").unwrap_or("127.0.0.1:50051".into()))?;
    let timeout =
        Duration::from_secs(env::var("ORDER_TIMEOUT_SECONDS").map_or(Ok(900), |it| it.parse())?);

    // The order's id makes a repeat harmless, and is what Cancel needs.
    for order in ["order-1", "order-2", "order-3"] {
        client.schedule(ScheduleRequest::new(QUEUE, timeout).with_id(order)).await?;
    }
    println!("paid order-2: {}", client.cancel(QUEUE, "order-2").await?.as_str_name());

    let close_order = |message: Message| async move {
        // UPDATE orders SET status = 'closed' WHERE id = ? AND status = 'unpaid'
        println!("closed {}", message.id);
        Ok(())
    };
    let interrupted = async { drop(tokio::signal::ctrl_c().await) };
    Ok(client.worker(QUEUE).run(close_order, interrupted).await?)
}
