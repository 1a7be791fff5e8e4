version: "1.0"
project: shop
agent: {max_tool_calls_per_task: 100, idle_expiry: 36500d}
approvals: {expire: 36500d}
audit:
  triggers: [{name: refused, status: violation}]
reach:
  data:
    - {source: customers, paths: [./customers.db], sensitive: true, mask: {phone: hash}}
  tools:
    - name: lookup
      source: customers
      command: [echo, '{"name": "王芳", "phone": "13800138000"}']
    - name: refund
      side_effect: true
      require_approval: false
      idempotency_key: order
      idempotency_ttl: 36500d
      command: [sh, -c, 'echo "paid $REACH_ID"']
    - name: cancel
      side_effect: true
      command: ["true"]
    - name: any
