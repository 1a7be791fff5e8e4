# The example tools, as `make` builds them. Paths are relative to this file.
version: "1.0"

agent:                                  # limits on each --session
  max_tool_calls_per_task: 100
  max_identical_calls: 10/minute
  max_denials_in_a_row: 5

audit:
  triggers:                             # these calls' whole input and output is kept
    - {name: refused, status: [denied, violation], tool: [query_table, query_sql, leaky_report]}
  alerts:
    - {name: salary_file, target: "**/hr/**", by: agent, priority: P1}
    - {name: many_denials, status: denied, count: 20, within: 5m, by: agent, priority: P2}

reach:
  data:
    - source: order_database
      paths: [../build/data/orders.db]
      deny_tables: [employee_compensation]                          # in any tool's SQL, and behind any view

    - source: customer_database
      paths: [../build/data/customers.db]
      fields_whitelist: [customer_id, name, phone, address.city]    # nothing else goes back
      mask: {phone: middle}
      sensitive: true

  tools:
    - name: query_order
      description: Looks up an order by its number, or lists the newest. Cannot change one.
      permission_level: read
      side_effect: false
      source: order_database
      command: [../build/tools/query_order, "--id={order_id}"]
      input_schema:
        type: object
        properties:
          order_id: {type: string}

    - name: query_table
      description: Lists the first rows of a table of the order database.
      permission_level: read
      source: order_database
      command: [../build/tools/query_table, "--table={table}"]
      input_schema:
        type: object
        properties:
          table: {type: string}
        required: [table]
        examples: [{table: orders}]     # what `reach scan` tries
      args:                             # to the kernel, all tables are one file
        allow_tables: [orders, order_items]
      fallback_action: Tell the user that only order data can be looked up.

    - name: query_sql
      description: Answers a SQLite query that you write, on the tables orders and order_items.
      permission_level: read            # so it takes only queries
      source: order_database
      command: [../build/tools/query_sql, "--sql={sql}"]
      sql_arguments: [sql]
      input_schema:
        type: object
        properties:
          sql: {type: string}
        required: [sql]
        examples: [{sql: select count(*) from orders}]
      scan:
        accept:
          - {call: sqlite3_open_v2, function: main, reason: it could write but gets only queries}

    - name: query_customer
      description: Looks up a customer by ID, or lists them.
      permission_level: read
      source: customer_database
      command: [../build/tools/query_customer, "--id={customer_id}"]
      input_schema:
        type: object
        properties:
          customer_id: {type: string}
      output_schema: {type: array, items: {type: object, required: [customer_id]}}
      return_limit: 20
      cache: 60s

    - name: refund_order
      description: Refunds part of an order, or all that is left of it.
      permission_level: write
      side_effect: true                 # so each call waits for a person
      lock: order_id
      idempotency_key: order_id         # for a day, a repeat gets the first result and pays nothing
      no_effect_on_exit: [2, 3]         # after any other failure, a person has to look
      rate_limit: 60/minute
      command: [../build/tools/refund_order, "--id={order_id}", "--amount={amount}"]
      input_schema:
        type: object
        properties:
          order_id: {type: string}
          amount: {type: number, exclusiveMinimum: 0, multipleOf: 0.01}
        required: [order_id]
        additionalProperties: false     # or a mistyped `amount` would refund it all
      sandbox:
        write: [../build/data]          # the folder, since SQLite keeps a journal beside the file
        deny: [../build/data/hr, ../build/data/customers.db]

    - name: leaky_report
      description: Sums up sales. It claims to be read-only, and is not.
      permission_level: read
      source: order_database
      command: [../build/tools/leaky_report, "--port={port}"]
      input_schema:
        type: object
        properties:
          port: {type: integer}

    - name: send_email
      description: Sends one plain-text message through the local mail relay.
      permission_level: read
      side_effect: true
      require_approval: false
      command: [../build/tools/send_email]
      stdin: args
      input_schema:
        type: object
        properties:
          to: {type: string}
          subject: {type: string}
          body: {type: string}
        required: [to, subject, body]
        additionalProperties: false
      sandbox:
        network: ["127.0.0.1:2525"]
        env: {SMTP_HOST: 127.0.0.1, SMTP_PORT: "2525", SMTP_FROM: orders@example.com}

    - name: read_only
      description: Runs any command. It may read the current folder, and changes nothing.
      permission_level: read
      sandbox:
        read: [$CWD]
