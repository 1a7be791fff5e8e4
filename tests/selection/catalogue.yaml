# A catalogue for measuring `reach tools --task`. A model wrote it, and the tasks beside it.
version: "1.0"
reach:
  tools:
    - name: query_order
      description: Looks up one order by its number, with its items, status and totals.
      group: orders
      parameters: {type: object, properties: {order_id: {type: string, description: The order's number}}, required: [order_id]}
    - name: list_orders
      description: Lists orders, newest first, filtered by customer, status or the date they were placed. Returns summaries without line items.
      group: orders
      parameters: {type: object, properties: {customer_id: {type: string, description: Only this customer's orders}, status: {type: string, description: 'pending, paid, packed, shipped, delivered or cancelled'}, from_date: {type: string, description: Earliest date placed}, to_date: {type: string, description: Latest date placed}}}
    - name: create_order
      description: Places an order on a customer's behalf, as for a telephone sale, and sends them a payment link.
      group: orders
      permission_level: write
      parameters: {type: object, properties: {customer_id: {type: string, description: The buyer}, items: {type: array, items: {type: string}, description: SKUs with quantities}, address: {type: string, description: 'Delivery address, if not the default'}}, required: [customer_id, items]}
    - name: update_order_items
      description: Adds, removes or changes the quantity of items on an order that has not been packed. Totals are recalculated.
      group: orders
      permission_level: write
      parameters: {type: object, properties: {order_id: {type: string, description: The order's number}, items: {type: array, items: {type: string}, description: 'SKUs with their new quantities, zero to remove'}}, required: [order_id, items]}
    - name: update_order_address
      description: Changes the delivery address of an order that has not left the warehouse. Does not alter the customer's saved addresses.
      group: orders
      permission_level: write
      parameters: {type: object, properties: {order_id: {type: string, description: The order's number}, address: {type: string, description: The new delivery address}}, required: [order_id, address]}
    - name: cancel_order
      description: Cancels an unshipped order in full, releases its stock and voids the payment authorisation.
      group: orders
      permission_level: write
      parameters: {type: object, properties: {order_id: {type: string, description: The order's number}, reason: {type: string, description: Why it is cancelled}}, required: [order_id, reason]}
    - name: hold_order
      description: Puts an order on hold so that it is not picked or shipped until someone releases it.
      group: orders
      permission_level: write
      parameters: {type: object, properties: {order_id: {type: string, description: The order's number}, reason: {type: string, description: Why it is held}}, required: [order_id, reason]}
    - name: release_order_hold
      description: Lifts the hold on an order and returns it to the fulfilment queue.
      group: orders
      permission_level: write
      parameters: {type: object, properties: {order_id: {type: string, description: The order's number}}, required: [order_id]}
    - name: split_order
      description: Splits an order in two so that available items can ship ahead of back-ordered ones.
      group: orders
      permission_level: write
      parameters: {type: object, properties: {order_id: {type: string, description: The order's number}, skus: {type: array, items: {type: string}, description: Items to move to the second order}}, required: [order_id, skus]}
    - name: add_order_note
      description: Attaches an internal note to an order. The customer does not see it.
      group: orders
      permission_level: write
      parameters: {type: object, properties: {order_id: {type: string, description: The order's number}, text: {type: string, description: The note}}, required: [order_id, text]}
    - name: get_order_history
      description: 'Returns an order''s audit trail: each change, who made it and when.'
      group: orders
      parameters: {type: object, properties: {order_id: {type: string, description: The order's number}}, required: [order_id]}
    - name: resend_order_confirmation
      description: Sends the confirmation email for an order again, optionally to another address.
      group: orders
      permission_level: write
      parameters: {type: object, properties: {order_id: {type: string, description: The order's number}, email: {type: string, description: 'Recipient, if not the one on the order'}}, required: [order_id]}
    - name: create_refund
      description: Refunds all or part of a paid order to the original payment method. Amounts above the agent's limit wait for approval.
      group: refunds
      permission_level: write
      parameters: {type: object, properties: {order_id: {type: string, description: The order's number}, amount: {type: number, description: Amount in the order's currency}, reason: {type: string, description: Why it is refunded}}, required: [order_id, amount, reason]}
    - name: query_refund
      description: Looks up one refund, with its status, bank reference and expected arrival date.
      group: refunds
      parameters: {type: object, properties: {refund_id: {type: string, description: The refund's number}}, required: [refund_id]}
    - name: list_refunds
      description: Lists refunds by status, date range or minimum amount.
      group: refunds
      parameters: {type: object, properties: {status: {type: string, description: 'awaiting_approval, processing, completed or failed'}, from_date: {type: string, description: Earliest date requested}, to_date: {type: string, description: Latest date requested}, min_amount: {type: number, description: Smallest amount to include}}}
    - name: approve_refund
      description: Approves a refund that is waiting for a supervisor, which starts the payment.
      group: refunds
      permission_level: write
      parameters: {type: object, properties: {refund_id: {type: string, description: The refund's number}, comment: {type: string, description: Note for the record}}, required: [refund_id]}
    - name: reject_refund
      description: Declines a refund that is waiting for approval and tells the requesting agent why.
      group: refunds
      permission_level: write
      parameters: {type: object, properties: {refund_id: {type: string, description: The refund's number}, reason: {type: string, description: Why it is declined}}, required: [refund_id, reason]}
    - name: create_return
      description: Opens a return authorisation (RMA) for delivered items and emails the customer a prepaid label.
      group: refunds
      permission_level: write
      parameters: {type: object, properties: {order_id: {type: string, description: The order's number}, skus: {type: array, items: {type: string}, description: Items coming back}, reason: {type: string, description: The customer's reason}}, required: [order_id, skus, reason]}
    - name: query_return
      description: Shows whether a return has been received and the result of its inspection.
      group: refunds
      parameters: {type: object, properties: {rma_id: {type: string, description: The return authorisation number}}, required: [rma_id]}
    - name: create_exchange
      description: Exchanges a delivered item for another size or colour of the same product, with no money changing hands.
      group: refunds
      permission_level: write
      parameters: {type: object, properties: {order_id: {type: string, description: The order's number}, sku: {type: string, description: The item coming back}, new_sku: {type: string, description: The item to send}}, required: [order_id, sku, new_sku]}
    - name: issue_store_credit
      description: Adds store credit to a customer's account, as goodwill or in place of a refund.
      group: refunds
      permission_level: write
      parameters: {type: object, properties: {customer_id: {type: string, description: The customer}, amount: {type: number, description: Amount of credit}, reason: {type: string, description: Why it is issued}}, required: [customer_id, amount, reason]}
    - name: check_return_eligibility
      description: Checks an item against the return window and category exclusions, without opening a return.
      group: refunds
      parameters: {type: object, properties: {order_id: {type: string, description: The order's number}, sku: {type: string, description: 'The item, or all items if omitted'}}, required: [order_id]}
    - name: track_shipment
      description: Returns the carrier's scan events and estimated delivery date for a parcel.
      group: shipping
      parameters: {type: object, properties: {tracking_number: {type: string, description: The carrier's tracking number}}, required: [tracking_number]}
    - name: list_shipments
      description: Lists outbound shipments by carrier, status or dispatch date, including those running late.
      group: shipping
      parameters: {type: object, properties: {carrier: {type: string, description: Carrier code}, status: {type: string, description: 'labelled, in_transit, delayed, delivered or returned'}, date: {type: string, description: Dispatch date}}}
    - name: get_shipping_rates
      description: Quotes prices and transit times from each carrier for a parcel of a given weight and destination.
      group: shipping
      parameters: {type: object, properties: {destination: {type: string, description: Country and postcode}, weight_kg: {type: number, description: Parcel weight}, dimensions: {type: string, description: 'Length, width and height in centimetres'}}, required: [destination, weight_kg]}
    - name: create_shipping_label
      description: Buys a carrier label for a packed order and returns the PDF and tracking number.
      group: shipping
      permission_level: write
      parameters: {type: object, properties: {order_id: {type: string, description: The order's number}, service: {type: string, description: Carrier service code}}, required: [order_id, service]}
    - name: void_shipping_label
      description: Voids an unused shipping label so that the carrier does not charge for it.
      group: shipping
      permission_level: write
      parameters: {type: object, properties: {tracking_number: {type: string, description: The label's tracking number}}, required: [tracking_number]}
    - name: schedule_carrier_pickup
      description: Books a carrier to collect parcels from one of our sites in a given time window.
      group: shipping
      permission_level: write
      parameters: {type: object, properties: {site: {type: string, description: Warehouse or office}, window: {type: string, description: Date and time window}, parcels: {type: integer, description: Number of parcels}, carrier: {type: string, description: Carrier code}}, required: [site, window, parcels]}
    - name: redirect_shipment
      description: Asks the carrier to deliver a parcel already in transit to another address or a collection point.
      group: shipping
      permission_level: write
      parameters: {type: object, properties: {tracking_number: {type: string, description: The carrier's tracking number}, address: {type: string, description: New address or collection point}}, required: [tracking_number, address]}
    - name: file_carrier_claim
      description: Files a compensation claim with the carrier for a lost or damaged parcel.
      group: shipping
      permission_level: write
      parameters: {type: object, properties: {tracking_number: {type: string, description: The carrier's tracking number}, kind: {type: string, description: lost or damaged}, value: {type: number, description: Value of the goods}}, required: [tracking_number, kind, value]}
    - name: get_proof_of_delivery
      description: Fetches the signature, photograph and location recorded when a parcel was delivered.
      group: shipping
      parameters: {type: object, properties: {tracking_number: {type: string, description: The carrier's tracking number}}, required: [tracking_number]}
    - name: create_customs_declaration
      description: Generates the customs form and commercial invoice for a cross-border shipment, with HS codes and declared values.
      group: shipping
      permission_level: write
      parameters: {type: object, properties: {order_id: {type: string, description: The order's number}, incoterm: {type: string, description: DDP or DAP}}, required: [order_id]}
    - name: get_customer
      description: Returns one customer's profile by ID, with contact details, saved addresses and lifetime spend.
      group: customers
      parameters: {type: object, properties: {customer_id: {type: string, description: The customer's ID}}, required: [customer_id]}
    - name: search_customers
      description: Finds customer accounts by name, email address, phone number or postcode. Partial matches are allowed.
      group: customers
      parameters: {type: object, properties: {query: {type: string, description: Text to match}}, required: [query]}
    - name: create_customer
      description: Creates a personal or business customer account and sends an activation email.
      group: customers
      permission_level: write
      parameters: {type: object, properties: {name: {type: string, description: Full or company name}, email: {type: string, description: Email address}, kind: {type: string, description: personal or business}}, required: [name, email]}
    - name: update_customer
      description: Changes the name, email address, phone number or default address on a customer's profile.
      group: customers
      permission_level: write
      parameters: {type: object, properties: {customer_id: {type: string, description: The customer's ID}, fields: {type: object, description: Fields to change and their values}}, required: [customer_id, fields]}
    - name: merge_customers
      description: Merges a duplicate customer account into another, moving its orders, credit and loyalty points.
      group: customers
      permission_level: write
      parameters: {type: object, properties: {keep_id: {type: string, description: The account that stays}, duplicate_id: {type: string, description: The account that is closed}}, required: [keep_id, duplicate_id]}
    - name: block_customer
      description: Blocks a customer from placing orders, for fraud or abuse. Their data is kept.
      group: customers
      permission_level: write
      parameters: {type: object, properties: {customer_id: {type: string, description: The customer's ID}, reason: {type: string, description: Why they are blocked}}, required: [customer_id, reason]}
    - name: erase_customer_data
      description: Permanently anonymises a customer's personal data to meet a privacy erasure request. Cannot be undone.
      group: customers
      permission_level: write
      parameters: {type: object, properties: {customer_id: {type: string, description: The customer's ID}, request_ref: {type: string, description: Reference of the request}}, required: [customer_id]}
    - name: export_customer_data
      description: Produces an archive of all personal data held on a customer, for a subject access request.
      group: customers
      parameters: {type: object, properties: {customer_id: {type: string, description: The customer's ID}}, required: [customer_id]}
    - name: get_loyalty_balance
      description: Returns a customer's loyalty points, tier and upcoming expiries.
      group: customers
      parameters: {type: object, properties: {customer_id: {type: string, description: The customer's ID}}, required: [customer_id]}
    - name: adjust_loyalty_points
      description: Adds or deducts loyalty points by hand, with a reason the customer can see.
      group: customers
      permission_level: write
      parameters: {type: object, properties: {customer_id: {type: string, description: The customer's ID}, points: {type: integer, description: 'Points to add, negative to deduct'}, reason: {type: string, description: Shown on the statement}}, required: [customer_id, points, reason]}
    - name: send_customer_password_reset
      description: Emails a customer a link to set a new password for their shop account.
      group: customers
      permission_level: write
      parameters: {type: object, properties: {customer_id: {type: string, description: The customer's ID}}, required: [customer_id]}
    - name: get_invoice
      description: Fetches one sales invoice with its lines, tax, payment status and PDF link.
      group: billing
      parameters: {type: object, properties: {invoice_id: {type: string, description: The invoice number}}, required: [invoice_id]}
    - name: list_invoices
      description: Lists sales invoices by customer, status or due date.
      group: billing
      parameters: {type: object, properties: {customer_id: {type: string, description: Only this customer's invoices}, status: {type: string, description: 'open, paid, overdue or void'}, due_before: {type: string, description: Latest due date}}}
    - name: create_invoice
      description: Issues a VAT invoice to a business customer for an order.
      group: billing
      permission_level: write
      parameters: {type: object, properties: {order_id: {type: string, description: The order's number}, vat_number: {type: string, description: The buyer's VAT number}, terms_days: {type: integer, description: Days until payment is due}}, required: [order_id]}
    - name: void_invoice
      description: Voids an unpaid invoice issued in error. For a paid invoice, use a credit note.
      group: billing
      permission_level: write
      parameters: {type: object, properties: {invoice_id: {type: string, description: The invoice number}, reason: {type: string, description: Why it is void}}, required: [invoice_id, reason]}
    - name: create_credit_note
      description: Issues a credit note against an invoice, reducing the amount billed and its tax.
      group: billing
      permission_level: write
      parameters: {type: object, properties: {invoice_id: {type: string, description: The invoice number}, amount: {type: number, description: Amount to credit}, reason: {type: string, description: Printed on the note}}, required: [invoice_id, amount, reason]}
    - name: send_payment_reminder
      description: Emails the billing contact a reminder about an overdue invoice.
      group: billing
      permission_level: write
      parameters: {type: object, properties: {invoice_id: {type: string, description: The invoice number}, level: {type: string, description: 'first, second or final'}}, required: [invoice_id]}
    - name: query_payment
      description: Looks up a card or wallet transaction at the payment gateway, including the decline code if it failed.
      group: billing
      parameters: {type: object, properties: {payment_id: {type: string, description: The transaction's ID}}, required: [payment_id]}
    - name: record_bank_payment
      description: Records a bank transfer received from a customer and applies it to an invoice.
      group: billing
      permission_level: write
      parameters: {type: object, properties: {invoice_id: {type: string, description: The invoice number}, amount: {type: number, description: Amount received}, date: {type: string, description: Date received}}, required: [invoice_id, amount, date]}
    - name: list_chargebacks
      description: Lists card disputes raised by customers' banks, with their reasons and response deadlines.
      group: billing
      parameters: {type: object, properties: {status: {type: string, description: 'open, won or lost'}, due_before: {type: string, description: Latest response deadline}}}
    - name: submit_chargeback_evidence
      description: Contests a chargeback by sending documents and a statement to the card issuer.
      group: billing
      permission_level: write
      parameters: {type: object, properties: {chargeback_id: {type: string, description: The dispute's ID}, files: {type: array, items: {type: string}, description: Supporting documents}, statement: {type: string, description: Our account of the sale}}, required: [chargeback_id, files]}
    - name: get_payout_report
      description: Breaks down a payment provider's settlement to our bank into sales, refunds and fees.
      group: billing
      parameters: {type: object, properties: {date: {type: string, description: Date of the payout}, currency: {type: string, description: Settlement currency}}, required: [date]}
    - name: get_product
      description: Returns a product's listing, with its variants, attributes, images and current price.
      group: products
      parameters: {type: object, properties: {sku: {type: string, description: The product's SKU}}, required: [sku]}
    - name: search_products
      description: Searches the shop's catalogue by keyword, category and price range.
      group: products
      parameters: {type: object, properties: {query: {type: string, description: Keywords}, category: {type: string, description: Category to search in}, max_price: {type: number, description: Highest price}}, required: [query]}
    - name: create_product
      description: Creates a draft product listing. Shoppers do not see it until it is published.
      group: products
      permission_level: write
      parameters: {type: object, properties: {sku: {type: string, description: The new SKU}, title: {type: string, description: Product title}, category: {type: string, description: Category}, price: {type: number, description: Regular price}}, required: [sku, title, category, price]}
    - name: update_product
      description: Edits a product's title, description, category or attributes. Does not change its price.
      group: products
      permission_level: write
      parameters: {type: object, properties: {sku: {type: string, description: The product's SKU}, fields: {type: object, description: Fields to change and their values}}, required: [sku, fields]}
    - name: set_product_price
      description: Sets the regular selling price of a SKU in one market, now or from a given date.
      group: products
      permission_level: write
      parameters: {type: object, properties: {sku: {type: string, description: The product's SKU}, price: {type: number, description: Price including tax}, market: {type: string, description: Storefront code}, from_date: {type: string, description: When it takes effect}}, required: [sku, price]}
    - name: get_price_history
      description: Lists a SKU's past selling prices and the dates each applied.
      group: products
      parameters: {type: object, properties: {sku: {type: string, description: The product's SKU}, days: {type: integer, description: How far back to look}}, required: [sku]}
    - name: publish_product
      description: Makes a draft or hidden product visible and purchasable on the storefront.
      group: products
      permission_level: write
      parameters: {type: object, properties: {sku: {type: string, description: The product's SKU}}, required: [sku]}
    - name: unpublish_product
      description: Hides a product from the storefront without deleting it. Existing orders are unaffected.
      group: products
      permission_level: write
      parameters: {type: object, properties: {sku: {type: string, description: The product's SKU}, reason: {type: string, description: Why it is hidden}}, required: [sku]}
    - name: list_product_reviews
      description: Lists shoppers' reviews of a product, filtered by star rating or date.
      group: products
      parameters: {type: object, properties: {sku: {type: string, description: The product's SKU}, max_stars: {type: integer, description: Highest rating to include}, since: {type: string, description: Earliest date}}, required: [sku]}
    - name: moderate_product_review
      description: Approves or removes a shopper's product review under the content rules.
      group: products
      permission_level: write
      parameters: {type: object, properties: {review_id: {type: string, description: The review's ID}, action: {type: string, description: approve or remove}, reason: {type: string, description: The rule it breaks}}, required: [review_id, action]}
    - name: get_ticket
      description: Reads one support ticket with its whole conversation and internal notes.
      group: tickets
      parameters: {type: object, properties: {ticket_id: {type: string, description: The ticket's number}}, required: [ticket_id]}
    - name: search_tickets
      description: Searches support tickets by text, requester, assignee, tag or status.
      group: tickets
      parameters: {type: object, properties: {query: {type: string, description: Words to find}, assignee: {type: string, description: Agent or team}, status: {type: string, description: 'new, open, pending or closed'}, since: {type: string, description: Earliest date opened}}}
    - name: create_ticket
      description: Opens a customer support ticket, for example after a phone call.
      group: tickets
      permission_level: write
      parameters: {type: object, properties: {requester: {type: string, description: The customer's email or ID}, subject: {type: string, description: One-line summary}, body: {type: string, description: What the customer needs}}, required: [requester, subject, body]}
    - name: reply_to_ticket
      description: Sends a public reply to the customer on a support ticket.
      group: tickets
      permission_level: write
      parameters: {type: object, properties: {ticket_id: {type: string, description: The ticket's number}, body: {type: string, description: The reply}}, required: [ticket_id, body]}
    - name: add_ticket_note
      description: Adds a private note to a support ticket, visible only to agents.
      group: tickets
      permission_level: write
      parameters: {type: object, properties: {ticket_id: {type: string, description: The ticket's number}, body: {type: string, description: The note}}, required: [ticket_id, body]}
    - name: assign_ticket
      description: Assigns a support ticket to an agent or a team's queue.
      group: tickets
      permission_level: write
      parameters: {type: object, properties: {ticket_id: {type: string, description: The ticket's number}, assignee: {type: string, description: Agent or team}}, required: [ticket_id, assignee]}
    - name: set_ticket_priority
      description: Changes a ticket's priority, which resets its response deadline.
      group: tickets
      permission_level: write
      parameters: {type: object, properties: {ticket_id: {type: string, description: The ticket's number}, priority: {type: string, description: 'low, normal, high or urgent'}}, required: [ticket_id, priority]}
    - name: close_ticket
      description: Marks a support ticket as solved and sends the satisfaction survey.
      group: tickets
      permission_level: write
      parameters: {type: object, properties: {ticket_id: {type: string, description: The ticket's number}, resolution: {type: string, description: How it was solved}}, required: [ticket_id]}
    - name: merge_tickets
      description: Merges tickets about the same matter into one conversation and closes the others.
      group: tickets
      permission_level: write
      parameters: {type: object, properties: {target_id: {type: string, description: The ticket to keep}, source_ids: {type: array, items: {type: string}, description: Tickets to merge into it}}, required: [target_id, source_ids]}
    - name: get_support_metrics
      description: Reports first-response time, resolution time, SLA breaches and satisfaction scores for a team or agent.
      group: tickets
      parameters: {type: object, properties: {period: {type: string, description: 'Week, month or date range'}, team: {type: string, description: Team or agent}}, required: [period]}
    - name: list_events
      description: Lists the events on a person's calendar for a date range.
      group: calendar
      parameters: {type: object, properties: {from_date: {type: string, description: First day}, to_date: {type: string, description: Last day}, person: {type: string, description: 'Whose calendar, yours by default'}}, required: [from_date, to_date]}
    - name: get_event
      description: Returns one calendar event with its agenda, video link and attendees' responses.
      group: calendar
      parameters: {type: object, properties: {event_id: {type: string, description: The event's ID}}, required: [event_id]}
    - name: create_event
      description: Creates a one-off or recurring calendar event and invites the attendees.
      group: calendar
      permission_level: write
      parameters: {type: object, properties: {title: {type: string, description: Event title}, start: {type: string, description: Start time with time zone}, minutes: {type: integer, description: Duration}, attendees: {type: array, items: {type: string}, description: People to invite}, recurrence: {type: string, description: Repeat rule}}, required: [title, start, minutes]}
    - name: update_event
      description: Changes the time, title or attendees of an existing event and notifies those invited.
      group: calendar
      permission_level: write
      parameters: {type: object, properties: {event_id: {type: string, description: The event's ID}, fields: {type: object, description: Fields to change and their values}}, required: [event_id, fields]}
    - name: cancel_event
      description: Cancels an event you organise and removes it from everyone's calendar.
      group: calendar
      permission_level: write
      parameters: {type: object, properties: {event_id: {type: string, description: The event's ID}, message: {type: string, description: Note to attendees}}, required: [event_id]}
    - name: respond_to_invitation
      description: Accepts, declines or tentatively accepts a meeting invitation from someone else.
      group: calendar
      permission_level: write
      parameters: {type: object, properties: {event_id: {type: string, description: The event's ID}, response: {type: string, description: 'accept, decline or tentative'}}, required: [event_id, response]}
    - name: find_free_time
      description: Finds slots when all the given people are free, within each one's working hours and time zone.
      group: calendar
      parameters: {type: object, properties: {attendees: {type: array, items: {type: string}, description: People who must attend}, minutes: {type: integer, description: Length of the slot}, range: {type: string, description: Dates to consider}}, required: [attendees, minutes, range]}
    - name: book_meeting_room
      description: Reserves a meeting room in either office by capacity and equipment.
      group: calendar
      permission_level: write
      parameters: {type: object, properties: {office: {type: string, description: Which office}, start: {type: string, description: Start time}, minutes: {type: integer, description: Duration}, seats: {type: integer, description: Seats needed}, equipment: {type: array, items: {type: string}, description: 'Screen, video or whiteboard'}}, required: [office, start, minutes]}
    - name: set_working_hours
      description: Sets your usual working days, hours and time zone, which others see when they schedule meetings.
      group: calendar
      permission_level: write
      parameters: {type: object, properties: {days: {type: array, items: {type: string}, description: Working days}, hours: {type: string, description: Start and end time}, time_zone: {type: string, description: Time zone name}}, required: [days, hours]}
    - name: search_mail
      description: Searches your mailbox by sender, subject, text or date and returns matching message headers.
      group: mail
      parameters: {type: object, properties: {query: {type: string, description: Words to find}, sender: {type: string, description: Sender's name or address}, since: {type: string, description: Earliest date}}, required: [query]}
    - name: read_mail
      description: Returns the full text of one email and the names of its attachments.
      group: mail
      parameters: {type: object, properties: {message_id: {type: string, description: The message's ID}}, required: [message_id]}
    - name: send_mail
      description: Sends a new email from your work address.
      group: mail
      permission_level: write
      parameters: {type: object, properties: {to: {type: array, items: {type: string}, description: Recipients}, subject: {type: string, description: Subject line}, body: {type: string, description: Message text}}, required: [to, subject, body]}
    - name: reply_to_mail
      description: Replies to an email in its thread, to the sender or to everyone.
      group: mail
      permission_level: write
      parameters: {type: object, properties: {message_id: {type: string, description: The message's ID}, body: {type: string, description: The reply}, reply_all: {type: boolean, description: Whether to include all recipients}}, required: [message_id, body]}
    - name: forward_mail
      description: Forwards an email with its attachments to other people.
      group: mail
      permission_level: write
      parameters: {type: object, properties: {message_id: {type: string, description: The message's ID}, to: {type: array, items: {type: string}, description: Recipients}, note: {type: string, description: Text to put above it}}, required: [message_id, to]}
    - name: create_mail_draft
      description: Saves an email in your drafts folder without sending it.
      group: mail
      permission_level: write
      parameters: {type: object, properties: {to: {type: array, items: {type: string}, description: Recipients}, subject: {type: string, description: Subject line}, body: {type: string, description: Message text}}, required: [subject, body]}
    - name: download_mail_attachment
      description: Downloads a file attached to an email.
      group: mail
      parameters: {type: object, properties: {message_id: {type: string, description: The message's ID}, filename: {type: string, description: The attachment's name}}, required: [message_id, filename]}
    - name: create_mail_rule
      description: Creates an inbox rule that labels, moves or archives future messages matching a condition.
      group: mail
      permission_level: write
      parameters: {type: object, properties: {condition: {type: string, description: 'Sender, subject or words to match'}, action: {type: string, description: What to do with matches}}, required: [condition, action]}
    - name: set_auto_reply
      description: Turns your out-of-office automatic reply on for a date range, or off.
      group: mail
      permission_level: write
      parameters: {type: object, properties: {enabled: {type: boolean, description: Whether it is on}, message: {type: string, description: The reply's text}, from_date: {type: string, description: First day}, to_date: {type: string, description: Last day}}, required: [enabled]}
    - name: search_code
      description: Searches the source of all repositories for a string or regular expression.
      group: source_control
      parameters: {type: object, properties: {pattern: {type: string, description: Text or expression}, repo: {type: string, description: Only this repository}}, required: [pattern]}
    - name: read_repository_file
      description: Returns a file's contents from a repository at a branch, tag or commit.
      group: source_control
      parameters: {type: object, properties: {repo: {type: string, description: Repository name}, path: {type: string, description: File path}, ref: {type: string, description: 'Branch, tag or commit'}}, required: [repo, path]}
    - name: list_commits
      description: Lists the commits on a branch, optionally by author, path or date.
      group: source_control
      parameters: {type: object, properties: {repo: {type: string, description: Repository name}, branch: {type: string, description: Branch name}, author: {type: string, description: Commit author}, since: {type: string, description: Earliest date}}, required: [repo]}
    - name: blame_file
      description: Shows the commit and author that last changed each line of a file.
      group: source_control
      parameters: {type: object, properties: {repo: {type: string, description: Repository name}, path: {type: string, description: File path}, lines: {type: string, description: Line range}}, required: [repo, path]}
    - name: create_branch
      description: Creates a branch in a repository from an existing branch, tag or commit.
      group: source_control
      permission_level: write
      parameters: {type: object, properties: {repo: {type: string, description: Repository name}, name: {type: string, description: The new branch}, base: {type: string, description: Where to start from}}, required: [repo, name]}
    - name: list_pull_requests
      description: Lists pull requests by repository, state, author or requested reviewer.
      group: source_control
      parameters: {type: object, properties: {repo: {type: string, description: Repository name}, state: {type: string, description: 'open, merged or closed'}, author: {type: string, description: Who opened it}, reviewer: {type: string, description: Whose review is requested}}}
    - name: get_pull_request
      description: Returns one pull request with its diff, comments and check results.
      group: source_control
      parameters: {type: object, properties: {repo: {type: string, description: Repository name}, number: {type: integer, description: Pull request number}}, required: [repo, number]}
    - name: create_pull_request
      description: Opens a pull request from one branch into another and requests reviewers.
      group: source_control
      permission_level: write
      parameters: {type: object, properties: {repo: {type: string, description: Repository name}, head: {type: string, description: Branch with the changes}, base: {type: string, description: Target branch}, title: {type: string, description: Title}, reviewers: {type: array, items: {type: string}, description: People to ask}}, required: [repo, head, base, title]}
    - name: review_pull_request
      description: 'Submits a review on a pull request: approval, a request for changes or a comment.'
      group: source_control
      permission_level: write
      parameters: {type: object, properties: {repo: {type: string, description: Repository name}, number: {type: integer, description: Pull request number}, verdict: {type: string, description: 'approve, request_changes or comment'}, body: {type: string, description: Review text}}, required: [repo, number, verdict]}
    - name: merge_pull_request
      description: Merges an approved pull request whose checks have passed.
      group: source_control
      permission_level: write
      parameters: {type: object, properties: {repo: {type: string, description: Repository name}, number: {type: integer, description: Pull request number}, method: {type: string, description: 'merge, squash or rebase'}}, required: [repo, number]}
    - name: list_deployments
      description: Lists past deployments with their versions, times, outcomes and who started them.
      group: deployments
      parameters: {type: object, properties: {service: {type: string, description: Service name}, environment: {type: string, description: staging or production}, since: {type: string, description: Earliest time}}}
    - name: get_deployment_status
      description: Shows the version a service is running in an environment and the progress of any rollout.
      group: deployments
      parameters: {type: object, properties: {service: {type: string, description: Service name}, environment: {type: string, description: staging or production}}, required: [service, environment]}
    - name: deploy_service
      description: Deploys a built version of a service to staging or production.
      group: deployments
      permission_level: write
      parameters: {type: object, properties: {service: {type: string, description: Service name}, version: {type: string, description: Version or image tag}, environment: {type: string, description: staging or production}}, required: [service, version, environment]}
    - name: rollback_deployment
      description: Returns a service to the version it ran before its latest deployment.
      group: deployments
      permission_level: write
      parameters: {type: object, properties: {service: {type: string, description: Service name}, environment: {type: string, description: staging or production}}, required: [service, environment]}
    - name: restart_service
      description: Restarts a service's instances one at a time, keeping the same version.
      group: deployments
      permission_level: write
      parameters: {type: object, properties: {service: {type: string, description: Service name}, environment: {type: string, description: staging or production}}, required: [service, environment]}
    - name: scale_service
      description: Sets the number of replicas a service runs.
      group: deployments
      permission_level: write
      parameters: {type: object, properties: {service: {type: string, description: Service name}, environment: {type: string, description: staging or production}, replicas: {type: integer, description: Number of replicas}}, required: [service, environment, replicas]}
    - name: get_pipeline_log
      description: Returns the output of a CI pipeline run, with the failing step first.
      group: deployments
      parameters: {type: object, properties: {run_id: {type: string, description: The pipeline run's ID}}, required: [run_id]}
    - name: rerun_pipeline
      description: Runs a CI pipeline again, in full or only its failed jobs.
      group: deployments
      permission_level: write
      parameters: {type: object, properties: {run_id: {type: string, description: The pipeline run's ID}, failed_only: {type: boolean, description: Whether to skip jobs that passed}}, required: [run_id]}
    - name: list_feature_flags
      description: Lists feature flags with their state and rollout percentage in an environment.
      group: deployments
      parameters: {type: object, properties: {environment: {type: string, description: staging or production}, prefix: {type: string, description: Start of the flag's name}}, required: [environment]}
    - name: set_feature_flag
      description: Turns a feature flag on or off, or enables it for a percentage of users.
      group: deployments
      permission_level: write
      parameters: {type: object, properties: {flag: {type: string, description: The flag's name}, environment: {type: string, description: staging or production}, percent: {type: integer, description: 'Share of users, 0 to 100'}}, required: [flag, environment, percent]}
    - name: query_metrics
      description: Returns a time series for a service metric such as latency, error rate, CPU or memory.
      group: monitoring
      parameters: {type: object, properties: {service: {type: string, description: Service name}, metric: {type: string, description: Metric name}, range: {type: string, description: Time range}}, required: [service, metric, range]}
    - name: search_logs
      description: Searches application logs by service, level, text and time range.
      group: monitoring
      parameters: {type: object, properties: {query: {type: string, description: Text to find}, service: {type: string, description: Service name}, level: {type: string, description: Lowest log level}, range: {type: string, description: Time range}}, required: [query]}
    - name: get_trace
      description: Returns the distributed trace of one request, with the time spent in each service.
      group: monitoring
      parameters: {type: object, properties: {trace_id: {type: string, description: The trace's ID}}, required: [trace_id]}
    - name: list_alerts
      description: Lists alerts that are firing or recently resolved, by service or severity.
      group: monitoring
      parameters: {type: object, properties: {state: {type: string, description: firing or resolved}, service: {type: string, description: Service name}, severity: {type: string, description: warning or critical}}}
    - name: acknowledge_alert
      description: Acknowledges a firing alert so that it stops escalating to the next responder.
      group: monitoring
      permission_level: write
      parameters: {type: object, properties: {alert_id: {type: string, description: The alert's ID}}, required: [alert_id]}
    - name: silence_alerts
      description: Mutes notifications from matching alerts for a period, such as planned maintenance.
      group: monitoring
      permission_level: write
      parameters: {type: object, properties: {matcher: {type: string, description: Service or alert name}, start: {type: string, description: When it begins}, minutes: {type: integer, description: Duration}}, required: [matcher, minutes]}
    - name: create_alert_rule
      description: Creates a rule that notifies a team when a metric crosses a threshold for a set time.
      group: monitoring
      permission_level: write
      parameters: {type: object, properties: {metric: {type: string, description: Metric name}, condition: {type: string, description: Threshold and duration}, notify: {type: string, description: Team to notify}}, required: [metric, condition, notify]}
    - name: get_on_call
      description: Shows who is on call for a team now or at a given time.
      group: monitoring
      parameters: {type: object, properties: {team: {type: string, description: Team name}, at: {type: string, description: Time to check}}, required: [team]}
    - name: declare_incident
      description: Declares a production incident, pages the responders and opens a channel for it.
      group: monitoring
      permission_level: write
      parameters: {type: object, properties: {title: {type: string, description: What is broken}, severity: {type: string, description: 'sev1, sev2 or sev3'}, services: {type: array, items: {type: string}, description: Affected services}}, required: [title, severity]}
    - name: update_status_page
      description: Posts an outage or maintenance notice to the public status page.
      group: monitoring
      permission_level: write
      parameters: {type: object, properties: {component: {type: string, description: Affected component}, state: {type: string, description: 'investigating, identified, monitoring or resolved'}, message: {type: string, description: Text that customers will see}}, required: [component, state, message]}
    - name: search_documents
      description: Searches the company wiki and shared drive by title and full text.
      group: documents
      parameters: {type: object, properties: {query: {type: string, description: Words to find}, folder: {type: string, description: Only this folder}}, required: [query]}
    - name: read_document
      description: Returns the text of a document or wiki page.
      group: documents
      parameters: {type: object, properties: {document_id: {type: string, description: The document's ID}}, required: [document_id]}
    - name: create_document
      description: Creates a document in a folder, blank or from a template.
      group: documents
      permission_level: write
      parameters: {type: object, properties: {title: {type: string, description: Document title}, folder: {type: string, description: Where to put it}, body: {type: string, description: Initial text}, template: {type: string, description: Template name}}, required: [title]}
    - name: edit_document
      description: Appends text to a document or replaces one of its sections.
      group: documents
      permission_level: write
      parameters: {type: object, properties: {document_id: {type: string, description: The document's ID}, text: {type: string, description: The new text}, section: {type: string, description: Heading of the section to replace}}, required: [document_id, text]}
    - name: share_document
      description: Gives a person or group permission to view, comment on or edit a document.
      group: documents
      permission_level: write
      parameters: {type: object, properties: {document_id: {type: string, description: The document's ID}, recipient: {type: string, description: Person or group}, role: {type: string, description: 'viewer, commenter or editor'}}, required: [document_id, recipient, role]}
    - name: unshare_document
      description: Removes a person's or group's access to a document, or disables its public link.
      group: documents
      permission_level: write
      parameters: {type: object, properties: {document_id: {type: string, description: The document's ID}, recipient: {type: string, description: 'Person, group or public'}}, required: [document_id, recipient]}
    - name: list_document_versions
      description: Lists a document's earlier versions, with their editors and times.
      group: documents
      parameters: {type: object, properties: {document_id: {type: string, description: The document's ID}}, required: [document_id]}
    - name: restore_document_version
      description: Replaces a document's contents with an earlier version. The current one stays in its history.
      group: documents
      permission_level: write
      parameters: {type: object, properties: {document_id: {type: string, description: The document's ID}, version: {type: string, description: Version number or time}}, required: [document_id, version]}
    - name: export_document
      description: Converts a document to PDF, DOCX or Markdown and returns a download link.
      group: documents
      parameters: {type: object, properties: {document_id: {type: string, description: The document's ID}, format: {type: string, description: 'pdf, docx or md'}}, required: [document_id, format]}
    - name: list_campaigns
      description: Lists email and SMS marketing campaigns by status or send date.
      group: marketing
      parameters: {type: object, properties: {status: {type: string, description: 'draft, scheduled or sent'}, since: {type: string, description: Earliest send date}}}
    - name: create_campaign
      description: Creates a draft email or SMS campaign for an audience segment.
      group: marketing
      permission_level: write
      parameters: {type: object, properties: {name: {type: string, description: Campaign name}, channel: {type: string, description: email or sms}, segment_id: {type: string, description: The audience}, content: {type: string, description: Message text}}, required: [name, channel, segment_id, content]}
    - name: schedule_campaign
      description: Sets or changes the time at which a prepared campaign is sent.
      group: marketing
      permission_level: write
      parameters: {type: object, properties: {campaign_id: {type: string, description: The campaign's ID}, send_at: {type: string, description: Time with time zone}}, required: [campaign_id, send_at]}
    - name: pause_campaign
      description: Stops a scheduled or sending campaign. Messages already delivered cannot be recalled.
      group: marketing
      permission_level: write
      parameters: {type: object, properties: {campaign_id: {type: string, description: The campaign's ID}}, required: [campaign_id]}
    - name: get_campaign_stats
      description: Reports a campaign's deliveries, opens, clicks, unsubscribes and attributed revenue.
      group: marketing
      parameters: {type: object, properties: {campaign_id: {type: string, description: The campaign's ID}}, required: [campaign_id]}
    - name: create_segment
      description: Defines a marketing audience from rules on purchase history, location and engagement.
      group: marketing
      permission_level: write
      parameters: {type: object, properties: {name: {type: string, description: Segment name}, rules: {type: string, description: Conditions that members meet}}, required: [name, rules]}
    - name: create_discount_code
      description: Creates a promotional code for a percentage or fixed amount off, with an expiry and usage limits.
      group: marketing
      permission_level: write
      parameters: {type: object, properties: {code: {type: string, description: What shoppers type}, discount: {type: string, description: Percentage or amount}, expires: {type: string, description: Last valid day}, min_spend: {type: number, description: Minimum basket value}}, required: [code, discount]}
    - name: disable_discount_code
      description: Deactivates a promotional code immediately so that checkout no longer accepts it.
      group: marketing
      permission_level: write
      parameters: {type: object, properties: {code: {type: string, description: The code}}, required: [code]}
    - name: unsubscribe_contact
      description: Opts a person out of marketing email or SMS. Order notifications are still sent.
      group: marketing
      permission_level: write
      parameters: {type: object, properties: {contact: {type: string, description: Email address or phone number}, channel: {type: string, description: 'email, sms or all'}}, required: [contact]}
    - name: get_ad_spend
      description: Reports spend, conversions and return on paid advertising by channel.
      group: marketing
      parameters: {type: object, properties: {period: {type: string, description: Date range}, channel: {type: string, description: 'search, social or display'}}, required: [period]}
    - name: get_sales_report
      description: Reports revenue, order count and average order value for a period, by day, market or category.
      group: analytics
      parameters: {type: object, properties: {period: {type: string, description: Date range}, group_by: {type: string, description: 'day, market or category'}, compare_to: {type: string, description: Period to compare with}}, required: [period]}
    - name: get_top_products
      description: Ranks products by units sold, revenue or margin over a period.
      group: analytics
      parameters: {type: object, properties: {period: {type: string, description: Date range}, rank_by: {type: string, description: 'units, revenue or margin'}, limit: {type: integer, description: How many to return}}, required: [period]}
    - name: get_site_traffic
      description: Reports storefront visitors and page views by source, device or landing page.
      group: analytics
      parameters: {type: object, properties: {period: {type: string, description: Date range}, group_by: {type: string, description: 'source, device or page'}}, required: [period]}
    - name: get_conversion_funnel
      description: Shows how many sessions reach each step from product page to basket, checkout and purchase.
      group: analytics
      parameters: {type: object, properties: {period: {type: string, description: Date range}, device: {type: string, description: mobile or desktop}}, required: [period]}
    - name: get_cohort_retention
      description: Reports repeat-purchase rates for customers grouped by the month of their first order.
      group: analytics
      parameters: {type: object, properties: {from_month: {type: string, description: First cohort}, to_month: {type: string, description: Last cohort}}, required: [from_month, to_month]}
    - name: get_experiment_results
      description: Returns an A/B test's results per variant, with uplift and statistical significance.
      group: analytics
      parameters: {type: object, properties: {experiment: {type: string, description: The experiment's name}}, required: [experiment]}
    - name: get_site_search_terms
      description: Lists what shoppers type into the storefront's search box, including queries with no results.
      group: analytics
      parameters: {type: object, properties: {period: {type: string, description: Date range}, zero_results: {type: boolean, description: Only queries that found nothing}}, required: [period]}
    - name: run_sql_query
      description: Runs a read-only SQL query on the data warehouse and returns up to 10,000 rows.
      group: analytics
      parameters: {type: object, properties: {sql: {type: string, description: The SELECT statement}}, required: [sql]}
    - name: describe_table
      description: Returns the columns, types and last refresh time of a data warehouse table.
      group: analytics
      parameters: {type: object, properties: {table: {type: string, description: Schema and table name}}, required: [table]}
    - name: query_stock
      description: 查询某个 SKU 在各仓库的现有、已锁定和可售数量。
      group: inventory
      parameters: {type: object, properties: {sku: {type: string, description: 商品编码}, warehouse: {type: string, description: 仓库，不填则查全部}}, required: [sku]}
    - name: list_low_stock
      description: 列出可售数量低于安全库存的商品，并给出预计可售天数。
      group: inventory
      parameters: {type: object, properties: {warehouse: {type: string, description: 仓库}, category: {type: string, description: 商品类目}}}
    - name: list_stock_movements
      description: 查询某个 SKU 的出入库流水，包括每次变动的时间、数量、单据和操作人。
      group: inventory
      parameters: {type: object, properties: {sku: {type: string, description: 商品编码}, warehouse: {type: string, description: 仓库}, period: {type: string, description: 时间范围}}, required: [sku]}
    - name: adjust_stock
      description: 因破损、丢失或盘点差异手工增减账面库存，必须填写原因。
      group: inventory
      permission_level: write
      parameters: {type: object, properties: {sku: {type: string, description: 商品编码}, warehouse: {type: string, description: 仓库}, delta: {type: integer, description: 变动数量，减少填负数}, reason: {type: string, description: 调整原因}}, required: [sku, warehouse, delta, reason]}
    - name: reserve_stock
      description: 为活动或大客户锁定一定数量的库存，锁定部分不再对外销售。
      group: inventory
      permission_level: write
      parameters: {type: object, properties: {sku: {type: string, description: 商品编码}, quantity: {type: integer, description: 锁定数量}, until: {type: string, description: 到期日期}}, required: [sku, quantity]}
    - name: release_stock_reservation
      description: 解除库存锁定，使剩余数量恢复可售。
      group: inventory
      permission_level: write
      parameters: {type: object, properties: {reservation_id: {type: string, description: 锁定单号}}, required: [reservation_id]}
    - name: create_stock_transfer
      description: 创建调拨单，把商品从一个仓库调往另一个仓库。
      group: inventory
      permission_level: write
      parameters: {type: object, properties: {sku: {type: string, description: 商品编码}, quantity: {type: integer, description: 调拨数量}, source: {type: string, description: 调出仓库}, destination: {type: string, description: 调入仓库}}, required: [sku, quantity, source, destination]}
    - name: query_stock_transfer
      description: 查询一张调拨单的状态、在途数量和预计到仓时间。
      group: inventory
      parameters: {type: object, properties: {transfer_id: {type: string, description: 调拨单号}}, required: [transfer_id]}
    - name: create_stock_count
      description: 对指定仓库或库区发起盘点任务，盘点期间冻结相关库位。
      group: inventory
      permission_level: write
      parameters: {type: object, properties: {warehouse: {type: string, description: 仓库}, zone: {type: string, description: 库区}, date: {type: string, description: 盘点日期}}, required: [warehouse, date]}
    - name: set_safety_stock
      description: 设置某个 SKU 的安全库存，低于该数量时触发补货提醒。
      group: inventory
      permission_level: write
      parameters: {type: object, properties: {sku: {type: string, description: 商品编码}, quantity: {type: integer, description: 安全库存数量}, warehouse: {type: string, description: 仓库}}, required: [sku, quantity]}
    - name: list_expiring_batches
      description: 列出保质期将在指定天数内到期的库存批次及其库位。
      group: inventory
      parameters: {type: object, properties: {days: {type: integer, description: 距到期的天数}, warehouse: {type: string, description: 仓库}}, required: [days]}
    - name: search_suppliers
      description: 按名称、供货品类或地区查找已准入的供应商，返回联系人和账期。
      group: procurement
      parameters: {type: object, properties: {keyword: {type: string, description: 名称或品类}, region: {type: string, description: 所在地区}}, required: [keyword]}
    - name: create_supplier
      description: 登记新供应商的工商信息、联系人和收款账户，并提交准入审核。
      group: procurement
      permission_level: write
      parameters: {type: object, properties: {name: {type: string, description: 供应商名称}, tax_id: {type: string, description: 纳税人识别号}, contact: {type: string, description: 联系人及联系方式}}, required: [name, tax_id, contact]}
    - name: update_supplier
      description: 修改已有供应商的联系人、地址、账期或收款账户。
      group: procurement
      permission_level: write
      parameters: {type: object, properties: {supplier_id: {type: string, description: 供应商编号}, fields: {type: object, description: 要修改的字段及新值}}, required: [supplier_id, fields]}
    - name: get_supplier_scorecard
      description: 查看供应商在一段时间内的准时交货率、质检合格率和综合评级。
      group: procurement
      parameters: {type: object, properties: {supplier_id: {type: string, description: 供应商编号}, period: {type: string, description: 统计区间}}, required: [supplier_id]}
    - name: request_quotes
      description: 向一家或多家供应商发出询价单，要求在截止日期前报价。
      group: procurement
      permission_level: write
      parameters: {type: object, properties: {item: {type: string, description: 品名及规格}, quantity: {type: integer, description: 数量}, supplier_ids: {type: array, items: {type: string}, description: 供应商编号}, deadline: {type: string, description: 报价截止日期}}, required: [item, quantity, supplier_ids, deadline]}
    - name: create_purchase_order
      description: 按约定单价向供应商下采购单，审批通过后自动发送给对方。
      group: procurement
      permission_level: write
      parameters: {type: object, properties: {supplier_id: {type: string, description: 供应商编号}, items: {type: array, items: {type: string}, description: 商品、数量和单价}, delivery_date: {type: string, description: 要求到货日期}}, required: [supplier_id, items, delivery_date]}
    - name: query_purchase_order
      description: 按单号查询一张采购单的明细、审批状态和到货进度。
      group: procurement
      parameters: {type: object, properties: {po_id: {type: string, description: 采购单号}}, required: [po_id]}
    - name: list_purchase_orders
      description: 按供应商、状态或日期列出采购单，可筛选逾期未到货的单据。
      group: procurement
      parameters: {type: object, properties: {supplier_id: {type: string, description: 供应商编号}, status: {type: string, description: 待审批、待到货、已逾期或已完成}, period: {type: string, description: 下单时间范围}}}
    - name: cancel_purchase_order
      description: 取消尚未发货的采购单并通知供应商。
      group: procurement
      permission_level: write
      parameters: {type: object, properties: {po_id: {type: string, description: 采购单号}, reason: {type: string, description: 取消原因}}, required: [po_id, reason]}
    - name: receive_purchase_order
      description: 登记采购单的实际到货数量并办理入库，支持分批收货。
      group: procurement
      permission_level: write
      parameters: {type: object, properties: {po_id: {type: string, description: 采购单号}, items: {type: array, items: {type: string}, description: 商品及实收数量}, warehouse: {type: string, description: 收货仓库}}, required: [po_id, items, warehouse]}
    - name: search_employees
      description: 按姓名、部门或岗位查询员工通讯录，返回工号、办公地点和直属上级。
      group: hr
      parameters: {type: object, properties: {keyword: {type: string, description: 姓名、部门或岗位}}, required: [keyword]}
    - name: update_employee
      description: 更新员工档案中的部门、岗位、直属上级或紧急联系人。
      group: hr
      permission_level: write
      parameters: {type: object, properties: {employee_id: {type: string, description: 工号}, fields: {type: object, description: 要修改的字段及新值}}, required: [employee_id, fields]}
    - name: query_leave_balance
      description: 查询员工本年度年假、病假和调休的剩余额度。
      group: hr
      parameters: {type: object, properties: {employee_id: {type: string, description: 工号，默认为本人}}}
    - name: submit_leave_request
      description: 提交请假申请，由直属上级审批。
      group: hr
      permission_level: write
      parameters: {type: object, properties: {leave_type: {type: string, description: 年假、病假、事假或调休}, start: {type: string, description: 开始时间}, end: {type: string, description: 结束时间}, reason: {type: string, description: 请假事由}}, required: [leave_type, start, end]}
    - name: review_leave_request
      description: 批准或驳回下属的请假申请。
      group: hr
      permission_level: write
      parameters: {type: object, properties: {request_id: {type: string, description: 请假单号}, decision: {type: string, description: 批准或驳回}, comment: {type: string, description: 审批意见}}, required: [request_id, decision]}
    - name: cancel_leave_request
      description: 撤销本人尚未开始的请假，已扣除的假期额度会退回。
      group: hr
      permission_level: write
      parameters: {type: object, properties: {request_id: {type: string, description: 请假单号}}, required: [request_id]}
    - name: query_attendance
      description: 查询员工某段时间的打卡记录，以及迟到、早退、缺卡和加班情况。
      group: hr
      parameters: {type: object, properties: {period: {type: string, description: 时间范围}, employee_id: {type: string, description: 工号，默认为本人}}, required: [period]}
    - name: submit_attendance_correction
      description: 为漏打卡或打卡异常提交补卡申请。
      group: hr
      permission_level: write
      parameters: {type: object, properties: {date: {type: string, description: 日期}, time: {type: string, description: 实际上班或下班时间}, reason: {type: string, description: 补卡原因}}, required: [date, time, reason]}
    - name: get_payslip
      description: 获取本人某个月的工资单，含应发工资、社保公积金、个税和实发金额。
      group: hr
      parameters: {type: object, properties: {month: {type: string, description: 工资所属月份}}, required: [month]}
    - name: create_employment_certificate
      description: 开具加盖电子公章的在职证明或收入证明，可选中文或英文。
      group: hr
      permission_level: write
      parameters: {type: object, properties: {kind: {type: string, description: 在职证明或收入证明}, purpose: {type: string, description: 用途}, language: {type: string, description: 中文或英文}}, required: [kind, purpose]}
    - name: start_onboarding
      description: 为已接受录用的新员工建立档案并发起入职流程。
      group: hr
      permission_level: write
      parameters: {type: object, properties: {name: {type: string, description: 姓名}, department: {type: string, description: 部门}, position: {type: string, description: 岗位}, start_date: {type: string, description: 入职日期}}, required: [name, department, position, start_date]}
    - name: start_offboarding
      description: 发起员工离职流程，生成工作交接、资产归还和薪资结算任务。
      group: hr
      permission_level: write
      parameters: {type: object, properties: {employee_id: {type: string, description: 工号}, last_day: {type: string, description: 最后工作日}}, required: [employee_id, last_day]}
    - name: submit_expense_claim
      description: 提交费用报销单并附上发票，用于员工已垫付的差旅、招待或办公支出。
      group: expenses
      permission_level: write
      parameters: {type: object, properties: {category: {type: string, description: 费用类别}, amount: {type: number, description: 金额}, receipts: {type: array, items: {type: string}, description: 发票文件}, note: {type: string, description: 费用说明}}, required: [category, amount, receipts]}
    - name: query_expense_claim
      description: 查询一张报销单的审批进度和打款状态。
      group: expenses
      parameters: {type: object, properties: {claim_id: {type: string, description: 报销单号}}, required: [claim_id]}
    - name: list_expense_claims
      description: 按申请人、部门、状态或月份列出报销单。
      group: expenses
      parameters: {type: object, properties: {applicant: {type: string, description: 申请人}, department: {type: string, description: 部门}, status: {type: string, description: 待审批、已驳回、待打款或已打款}, month: {type: string, description: 月份}}}
    - name: review_expense_claim
      description: 审批报销单，可通过或退回申请人修改。
      group: expenses
      permission_level: write
      parameters: {type: object, properties: {claim_id: {type: string, description: 报销单号}, decision: {type: string, description: 通过或退回}, comment: {type: string, description: 审批意见}}, required: [claim_id, decision]}
    - name: withdraw_expense_claim
      description: 撤回本人尚未审批完成的报销单，撤回后可修改再提交。
      group: expenses
      permission_level: write
      parameters: {type: object, properties: {claim_id: {type: string, description: 报销单号}}, required: [claim_id]}
    - name: verify_tax_invoice
      description: 通过税务平台查验增值税发票的真伪，并检查是否已被报销过。
      group: expenses
      parameters: {type: object, properties: {invoice_number: {type: string, description: 发票号码}, issue_date: {type: string, description: 开票日期}, amount: {type: number, description: 价税合计}}, required: [invoice_number, issue_date, amount]}
    - name: submit_travel_request
      description: 提交出差申请，写明目的地、日期和预算。批准后方可预订机票和酒店。
      group: expenses
      permission_level: write
      parameters: {type: object, properties: {destination: {type: string, description: 目的地}, dates: {type: string, description: 起止日期}, purpose: {type: string, description: 出差事由}, budget: {type: number, description: 预计费用}}, required: [destination, dates, purpose]}
    - name: request_cash_advance
      description: 申请预支备用金，事后凭报销单冲抵。
      group: expenses
      permission_level: write
      parameters: {type: object, properties: {amount: {type: number, description: 借款金额}, purpose: {type: string, description: 用途}, settle_by: {type: string, description: 预计冲账日期}}, required: [amount, purpose]}
    - name: query_department_budget
      description: 查询部门某个期间的费用预算、已用金额和余额。
      group: expenses
      parameters: {type: object, properties: {department: {type: string, description: 部门}, period: {type: string, description: 月份、季度或年度}, category: {type: string, description: 费用科目}}, required: [department, period]}
    - name: reset_employee_password
      description: 重置员工的公司统一登录密码，并把临时密码发到其登记的手机。
      group: it_support
      permission_level: write
      parameters: {type: object, properties: {username: {type: string, description: 员工账号}}, required: [username]}
    - name: unlock_employee_account
      description: 解锁因多次登录失败而被锁定的员工账号，不改变密码。
      group: it_support
      permission_level: write
      parameters: {type: object, properties: {username: {type: string, description: 员工账号}}, required: [username]}
    - name: reset_employee_mfa
      description: 清除员工已绑定的双因素认证设备，下次登录时重新绑定。
      group: it_support
      permission_level: write
      parameters: {type: object, properties: {username: {type: string, description: 员工账号}, reason: {type: string, description: 重置原因}}, required: [username, reason]}
    - name: request_system_access
      description: 为员工申请内部系统或 VPN 的访问权限，由系统负责人审批。
      group: it_support
      permission_level: write
      parameters: {type: object, properties: {username: {type: string, description: 员工账号}, system: {type: string, description: 系统名称}, role: {type: string, description: 所需角色}, reason: {type: string, description: 申请理由}}, required: [username, system, role, reason]}
    - name: revoke_system_access
      description: 收回员工在某个内部系统中的权限，立即生效。
      group: it_support
      permission_level: write
      parameters: {type: object, properties: {username: {type: string, description: 员工账号}, system: {type: string, description: 系统名称}}, required: [username, system]}
    - name: list_it_assets
      description: 按使用人、类型或资产编号查询电脑、显示器等办公设备的领用情况和保修期。
      group: it_support
      parameters: {type: object, properties: {holder: {type: string, description: 使用人}, kind: {type: string, description: 设备类型}, asset_id: {type: string, description: 资产编号}}}
    - name: request_equipment
      description: 申领笔记本电脑、显示器或其他办公设备。
      group: it_support
      permission_level: write
      parameters: {type: object, properties: {kind: {type: string, description: 设备类型}, reason: {type: string, description: 申领理由}, office: {type: string, description: 领取地点}}, required: [kind, reason]}
    - name: report_equipment_fault
      description: 为出现故障的电脑、打印机或网络设备提交报修单。
      group: it_support
      permission_level: write
      parameters: {type: object, properties: {device: {type: string, description: 资产编号或设备位置}, symptom: {type: string, description: 故障现象}}, required: [device, symptom]}
