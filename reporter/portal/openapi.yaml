openapi: 3.1.0
info:
  title: popmeter portal
  version: "1"
  description: |
    Times are seconds and efficiencies lie between 0 and 1. `null` means not measured. Later
    releases may add keys. An empty query parameter counts as absent; an unknown one is refused.
    A user sees only their own jobs, and staff see all. Another user's run answers 404.
security: [{ token: [] }, { munge: [] }, { session: [] }, { proxy: [] }]

paths:
  /api/v1/runs:
    post:
      operationId: postRun
      summary: Store a report, or one node's part of one
      description: |
        Takes the ingest token. The answer comes once the report is on disk, and a report may be
        sent any number of times. A run is named by `run_id` together with `job.cluster`, `job.id`,
        `job.restart` and `job.user`.
      security: [{ token: [] }]
      requestBody:
        required: true
        content: { application/json: { schema: { $ref: "#/components/schemas/Report" } } }
      responses:
        "201": { $ref: "#/components/responses/Receipt" }
        "200": { $ref: "#/components/responses/Receipt" }
        "400": { $ref: "#/components/responses/Error" }
        "401": { $ref: "#/components/responses/Error" }
        "403": { $ref: "#/components/responses/Error" }
        "413": { $ref: "#/components/responses/Error" }
        "503": { $ref: "#/components/responses/Error" }
        "507": { $ref: "#/components/responses/Error" }
    get:
      operationId: listRuns
      summary: The runs of one job, oldest first; without `job`, the runs of the newest jobs
      description: With `job`, the default `limit` is 1,000.
      parameters:
        - { $ref: "#/components/parameters/job" }
        - { $ref: "#/components/parameters/cluster" }
        - { $ref: "#/components/parameters/restart" }
        - { $ref: "#/components/parameters/user" }
        - { $ref: "#/components/parameters/limit" }
        - { $ref: "#/components/parameters/offset" }
      responses:
        "200":
          description: One page of runs. An unknown job, or another user's, has none.
          content:
            application/json:
              schema:
                type: object
                required: [runs, more]
                properties:
                  runs: { type: array, items: { $ref: "#/components/schemas/Run" } }
                  more: { type: boolean, description: whether another page follows }
                  bands: { $ref: "#/components/schemas/Bands" }
        "400": { $ref: "#/components/responses/Error" }
        "401": { $ref: "#/components/responses/Error" }
        "403": { $ref: "#/components/responses/Error" }

  /api/v1/runs/{run_id}:
    get:
      operationId: getRun
      summary: The report of a run, with its parts merged
      description: Where runs share a `run_id` the query chooses; else the first stored is given.
      parameters:
        - { name: run_id, in: path, required: true, schema: { type: string } }
        - { name: key, in: query, description: a run's `key`, schema: { type: integer } }
        - { name: view, in: query, description: adds `band` and `view`, schema: { enum: ["false", "true"] } }
        - { $ref: "#/components/parameters/job" }
        - { $ref: "#/components/parameters/cluster" }
        - { $ref: "#/components/parameters/restart" }
        - { $ref: "#/components/parameters/user" }
      responses:
        "200":
          description: The report
          content: { application/json: { schema: { $ref: "#/components/schemas/Report" } } }
        "400": { $ref: "#/components/responses/Error" }
        "401": { $ref: "#/components/responses/Error" }
        "403": { $ref: "#/components/responses/Error" }
        "404": { $ref: "#/components/responses/Error" }

  /api/v1/jobs/{id}:
    get:
      operationId: getJob
      summary: Where the allocated hours of a job went
      description: |
        An array's id gives the sums over its tasks, up to 10,000 of them. A requeued job gives its
        last start, and a component of a heterogeneous job the whole. The answer is 409 if several
        clusters have the id.
      parameters:
        - { name: id, in: path, required: true, description: 17 or 17_3, schema: { type: string } }
        - { name: view, in: query, description: adds what the page draws, schema: { enum: ["false", "true"] } }
        - { name: digests, in: query, description: for `popmeter job` alone, schema: { enum: ["false", "true"] } }
        - { $ref: "#/components/parameters/cluster" }
        - { $ref: "#/components/parameters/restart" }
        - { $ref: "#/components/parameters/user" }
      responses:
        "200":
          description: What `popmeter job --format json` prints
          content: { application/json: { schema: { $ref: "#/components/schemas/Account" } } }
        "400": { $ref: "#/components/responses/Error" }
        "401": { $ref: "#/components/responses/Error" }
        "403": { $ref: "#/components/responses/Error" }
        "404": { $ref: "#/components/responses/Error" }
        "409": { $ref: "#/components/responses/Error" }

  /api/v1/jobs:
    post:
      operationId: postJob
      summary: Store one node's record of a job
      description: Takes the ingest token. A record may be sent any number of times, in any order.
      security: [{ token: [] }]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              description: "`$defs.node_record` of report.schema.json"
              type: object
              required: [schema, job, node]
      responses:
        "201": { $ref: "#/components/responses/Receipt" }
        "200": { $ref: "#/components/responses/Receipt" }
        "400": { $ref: "#/components/responses/Error" }
        "401": { $ref: "#/components/responses/Error" }
        "403": { $ref: "#/components/responses/Error" }
        "413": { $ref: "#/components/responses/Error" }
        "503": { $ref: "#/components/responses/Error" }
        "507": { $ref: "#/components/responses/Error" }
    get:
      operationId: listJobs
      summary: Jobs, filtered, sorted and paged
      description: With `application`, the figures of a job that ran several cover its runs of that one.
      parameters: &listParameters
        - { $ref: "#/components/parameters/user" }
        - { $ref: "#/components/parameters/account" }
        - { $ref: "#/components/parameters/partition" }
        - { $ref: "#/components/parameters/application" }
        - { $ref: "#/components/parameters/cluster" }
        - { $ref: "#/components/parameters/job" }
        - { $ref: "#/components/parameters/status" }
        - { $ref: "#/components/parameters/finding" }
        - { $ref: "#/components/parameters/node" }
        - { $ref: "#/components/parameters/name" }
        - { $ref: "#/components/parameters/state" }
        - { $ref: "#/components/parameters/loss" }
        - { $ref: "#/components/parameters/zone" }
        - { $ref: "#/components/parameters/from" }
        - { $ref: "#/components/parameters/to" }
        - { $ref: "#/components/parameters/min_efficiency" }
        - { $ref: "#/components/parameters/max_efficiency" }
        - { $ref: "#/components/parameters/sort" }
        - { $ref: "#/components/parameters/order" }
        - { $ref: "#/components/parameters/limit" }
        - { $ref: "#/components/parameters/offset" }
      responses:
        "200":
          description: One page of jobs, and the totals of all that match
          content:
            application/json:
              schema:
                type: object
                required: [jobs, totals, more, bands]
                properties:
                  jobs: { type: array, items: { $ref: "#/components/schemas/Job" } }
                  totals: { $ref: "#/components/schemas/Totals" }
                  more: { type: boolean }
                  bands: { $ref: "#/components/schemas/Bands" }
        "400": { $ref: "#/components/responses/Error" }
        "401": { $ref: "#/components/responses/Error" }
        "403": { $ref: "#/components/responses/Error" }

  /api/v1/jobs.csv:
    get:
      operationId: exportJobs
      summary: All matching jobs as CSV; `limit` and `offset` are ignored
      parameters: *listParameters
      responses:
        "200": { $ref: "#/components/responses/Csv" }
        "400": { $ref: "#/components/responses/Error" }
        "401": { $ref: "#/components/responses/Error" }
        "403": { $ref: "#/components/responses/Error" }

  /api/v1/history:
    get:
      operationId: getHistory
      summary: Efficiency over time of the matching jobs, such as one application's
      parameters: *listParameters
      responses:
        "200":
          description: Totals and a time series
          content: { application/json: { schema: { $ref: "#/components/schemas/History" } } }
        "400": { $ref: "#/components/responses/Error" }
        "401": { $ref: "#/components/responses/Error" }
        "403": { $ref: "#/components/responses/Error" }

  /api/v1/overview:
    get:
      operationId: getOverview
      summary: For staff, the history and who lost the most core-hours
      description: |
        `limit` is the length of each ranking, 20 by default. With `sort=gpu_hours_lost` the rankings
        go by that, and list only those that had GPUs.
      parameters: *listParameters
      responses:
        "200":
          description: The history, the findings and three rankings
          content:
            application/json:
              schema:
                allOf: [{ $ref: "#/components/schemas/History" }]
                required: [users, accounts, applications, findings, counts]
                properties:
                  findings:
                    description: By the core-hours that they cost, the most first.
                    type: array
                    items:
                      type: object
                      required: [rule, label, jobs, core_hours, share_of_lost, gpu_hours_lost]
                  counts:
                    description: How many names each ranking has, also past `limit`.
                    type: object
                    required: [users, accounts, applications]
                  users: { $ref: "#/components/schemas/Ranking" }
                  accounts: { $ref: "#/components/schemas/Ranking" }
                  applications: { $ref: "#/components/schemas/Ranking" }
        "400": { $ref: "#/components/responses/Error" }
        "401": { $ref: "#/components/responses/Error" }
        "403": { $ref: "#/components/responses/Error" }

  /api/v1/overview.csv:
    get:
      operationId: exportOverview
      summary: For staff, the three rankings as CSV, each up to 20,000 rows
      parameters: *listParameters
      responses:
        "200": { $ref: "#/components/responses/Csv" }
        "400": { $ref: "#/components/responses/Error" }
        "401": { $ref: "#/components/responses/Error" }
        "403": { $ref: "#/components/responses/Error" }

  /api/v1/nodes:
    get:
      operationId: getSlowNodes
      summary: For staff, the nodes that are slower than their jobs' other nodes again and again
      parameters:
        - { $ref: "#/components/parameters/cluster" }
        - { $ref: "#/components/parameters/from" }
        - { $ref: "#/components/parameters/to" }
      responses:
        "200":
          description: The nodes, the most often slow first
          content:
            application/json:
              schema:
                type: object
                required: [nodes, compared_nodes, more]
                properties:
                  nodes: { type: array, items: { $ref: "#/components/schemas/SlowNode" } }
                  compared_nodes: { type: integer }
                  more: { type: boolean, description: whether there were over 40 to judge }
        "400": { $ref: "#/components/responses/Error" }
        "401": { $ref: "#/components/responses/Error" }
        "403": { $ref: "#/components/responses/Error" }

  /api/v1/compare:
    get:
      operationId: compareRuns
      summary: The scaling table of 2 to 16 runs, for the first 128 regions of each
      parameters:
        - name: runs
          in: query
          required: true
          description: Comma-separated `RUN_ID` or `RUN_ID:KEY`
          schema: { type: string }
        - { name: scaling, in: query, schema: { enum: [auto, strong, weak], default: auto } }
      responses:
        "200":
          description: What `popmeter compare --format json` prints
          content: { application/json: { schema: { type: object } } }
        "400": { $ref: "#/components/responses/Error" }
        "401": { $ref: "#/components/responses/Error" }
        "403": { $ref: "#/components/responses/Error" }
        "404": { $ref: "#/components/responses/Error" }

  /api/v1/session:
    get:
      operationId: getSession
      summary: Who is asking
      responses:
        "200":
          description: The viewer
          content:
            application/json:
              schema:
                type: object
                required: [user, staff, via, bands]
                properties:
                  user: { type: [string, "null"], description: null with the admin token }
                  staff: { type: boolean }
                  via: { enum: [token, munge, session, proxy] }
                  bands: { $ref: "#/components/schemas/Bands" }
        "401": { $ref: "#/components/responses/Error" }
        "403": { $ref: "#/components/responses/Error" }
    delete:
      operationId: logOut
      summary: End the browser session that a login link began
      responses:
        "204": { description: The session is over }
        "401": { $ref: "#/components/responses/Error" }
        "403": { $ref: "#/components/responses/Error" }

  /api/v1/logins:
    post:
      operationId: createLogin
      summary: A link that logs a browser in, once and soon
      security: [{ token: [] }, { munge: [] }]
      responses:
        "201":
          description: The link
          content:
            application/json:
              schema:
                type: object
                required: [href, expires_in_s]
                properties:
                  href: { type: string, description: relative to the portal's base address }
                  expires_in_s: { type: integer }
        "401": { $ref: "#/components/responses/Error" }
        "403": { $ref: "#/components/responses/Error" }

  /login:
    get:
      operationId: logIn
      summary: Follow a login link
      security: []
      parameters:
        - { name: token, in: query, required: true, schema: { type: string } }
        - { $ref: "#/components/parameters/job" }
        - { $ref: "#/components/parameters/cluster" }
      responses:
        "303":
          description: |
            Sets the session cookie and leads to the job's page or the list. A wrong, used or
            expired token sets none and leads to `./?login=expired`.
        "400": { $ref: "#/components/responses/Error" }

  /healthz:
    get:
      operationId: getHealth
      summary: Whether the database can be read, and the last write succeeded
      security: []
      responses:
        "200":
          description: Healthy
          content:
            application/json:
              schema: { type: object, required: [status], properties: { status: { const: ok } } }
        "503": { $ref: "#/components/responses/Error" }

  /metrics:
    get:
      operationId: getMetrics
      summary: Counters for Prometheus, with no user's data in them
      security: []
      responses:
        "200":
          description: The text exposition format
          content: { text/plain: { schema: { type: string } } }

components:
  securitySchemes:
    token: { type: http, scheme: bearer, description: The ingest token or the admin token }
    munge:
      type: http
      scheme: munge
      description: "`Authorization: Munge CREDENTIAL`, whose payload is `popmeter-portal`"
    session: { type: apiKey, in: cookie, name: popmeter_session }
    proxy:
      type: apiKey
      in: header
      name: X-Popmeter-Proxy-Secret
      description: The reverse proxy's secret, which makes its `X-Remote-User` header count

  parameters:
    user: { name: user, in: query, schema: { type: string } }
    account: { name: account, in: query, schema: { type: string } }
    partition: { name: partition, in: query, schema: { type: string } }
    application: { name: application, in: query, schema: { type: string } }
    cluster: { name: cluster, in: query, schema: { type: string } }
    job:
      name: job
      in: query
      description: A job id, `ARRAY_TASK` such as `17_3`, or `17_*` for all tasks of that array
      schema: { type: string }
    restart: { name: restart, in: query, schema: { type: integer, minimum: 0 } }
    status: { name: status, in: query, schema: { $ref: "#/components/schemas/Status" } }
    finding: { name: finding, in: query, description: a rule such as `idle_cores`, schema: { type: string } }
    node: { name: node, in: query, description: in any letter case, schema: { type: string } }
    name: { name: name, in: query, description: the job's; in any letter case, schema: { type: string } }
    state: { name: state, in: query, description: Slurm's; in any letter case, schema: { type: string } }
    loss:
      name: loss
      in: query
      description: The class in which the job lost the most
      schema: { enum: [idle, blocked, load_imbalance, communication, openmp] }
    zone:
      name: zone
      in: query
      description: |
        Where the days of a history begin. Seconds east of UTC, and then up to 15 changes, each as
        `,UNIX_SECOND:SECONDS`.
      schema: { type: string }
    from:
      name: from
      in: query
      description: Started on or after this day (`YYYY-MM-DD`, UTC) or Unix second
      schema: { type: string }
    to:
      name: to
      in: query
      description: Started on or before this day or Unix second
      schema: { type: string }
    min_efficiency:
      name: min_efficiency
      in: query
      description: Both bounds, if in hundredths, are compared with the efficiency rounded to those
      schema: { type: number, minimum: 0, maximum: 1 }
    max_efficiency:
      { name: max_efficiency, in: query, schema: { type: number, minimum: 0, maximum: 1 } }
    sort:
      name: sort
      in: query
      schema:
        enum: [started, efficiency, core_hours, core_hours_lost, elapsed, ranks, gpu_hours_lost]
        default: started
    order: { name: order, in: query, schema: { enum: [asc, desc], default: desc } }
    limit:
      { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 1000, default: 50 } }
    offset: { name: offset, in: query, schema: { type: integer, minimum: 0, maximum: 50000 } }

  responses:
    Error:
      description: The cause. A 503 or 507 carries `Retry-After`, and is worth sending again.
      content:
        application/json:
          schema: { type: object, required: [error], properties: { error: { type: string } } }
    Receipt:
      description: The post is durable. 201 for a new run or node, 200 for a known one.
      content:
        application/json:
          schema:
            type: object
            required: [result]
            properties:
              job_id: { type: string, description: for a node's record }
              run_id: { type: string }
              result: { enum: [created, updated, unchanged] }
    Csv:
      description: UTF-8 with CRLF. Text that a spreadsheet would evaluate starts with `'`.
      content: { text/csv: { schema: { type: string } } }

  schemas:
    Status: { enum: [running, partial, complete] }
    Name: { type: [string, "null"] }
    Efficiency: { type: [number, "null"], minimum: 0, maximum: 1 }
    Amount: { type: number, minimum: 0 }
    Bands:
      type: object
      required: [good, fair]
      properties: { good: { type: number }, fair: { type: number } }
    Band:
      description: That of a run's parallel efficiency, or of a job's `efficiency`; null if not all was measured.
      enum: [good, fair, poor, null]
    View:
      description: What popmeter's own page draws beside the report. Any release may change it.
      type: object
      properties:
        all_ranks: { type: boolean }
        metrics: { type: object, description: a `label` and an `explanation` by key }
        trees:
          type: array
          description: For each region, rows with `key`, `depth`, `least`, `most`, and perhaps `band`, `certainty` and `main_loss`
        split: { type: string, description: how serialization and transfer were found }
        counters: { type: string, description: what the hardware counters cover }
        dropped: { type: string, description: what the monitor had to drop }
        unclear: { type: array, description: sentences on time that may be waiting or work }
        no_advice: { type: string, description: why the run is too short for advice }
        work_band: { $ref: "#/components/schemas/Band" }
        standing: { type: object, description: where unfinished ranks stood in each call }
    Origin:
      description: The job that a run belongs to. Outside Slurm only `user` is known.
      type: object
      properties:
        cluster: { $ref: "#/components/schemas/Name" }
        id: { $ref: "#/components/schemas/Name" }
        step: { $ref: "#/components/schemas/Name" }
        restart: { type: [integer, "null"] }
        user: { $ref: "#/components/schemas/Name" }
        name: { $ref: "#/components/schemas/Name" }
        account: { $ref: "#/components/schemas/Name" }
        partition: { $ref: "#/components/schemas/Name" }
        array_id: { type: [string, integer, "null"] }
        array_task: { type: [string, integer, "null"] }
    Report:
      description: What `popmeter report --format json` prints. These are the keys read here.
      type: object
      required: [schema, run_id, status, ranks, nodes, job, regions]
      properties:
        schema: { const: 1 }
        run_id: { type: string, pattern: "^[A-Za-z0-9._-]{1,64}$" }
        status: { $ref: "#/components/schemas/Status" }
        started_unix_s: { type: [number, "null"] }
        written_unix_s: { type: [number, "null"] }
        executable: { $ref: "#/components/schemas/Name" }
        ranks: { type: integer, minimum: 1 }
        nodes: { type: integer }
        job: { $ref: "#/components/schemas/Origin" }
        band: { $ref: "#/components/schemas/Band" }
        view: { $ref: "#/components/schemas/View" }
        coverage:
          type: [object, "null"]
          properties:
            part: { type: [string, "null"], description: the host, in one node's part of a run }
        regions:
          type: array
          minItems: 1
          items:
            type: object
            required: [name, ranks, elapsed_s, efficiency]
            properties:
              name: { type: string }
              ranks: { type: integer }
              elapsed_s: { $ref: "#/components/schemas/Amount" }
              efficiency:
                type: object
                additionalProperties: { $ref: "#/components/schemas/Efficiency" }
    Run:
      description: A report cut down to its headline figures and its "Global" region.
      allOf: [{ $ref: "#/components/schemas/Report" }]
      required: [key, href, band, started_unix_s, executable, core_hours, core_hours_lost]
      properties:
        key: { type: integer, description: tells apart runs that share a run_id }
        href: { type: string, description: the full report; relative to the base address }
        core_hours: { $ref: "#/components/schemas/Amount" }
        core_hours_lost: { $ref: "#/components/schemas/Amount" }
    Job:
      description: One start of a job. A run outside Slurm is a job of its own.
      type: object
      additionalProperties: false
      required: [job, application, applications, status, runs, run_id, key, started_unix_s,
        elapsed_s, ranks, nodes, parallel, load_balance, communication, core_hours, core_hours_lost,
        band, runs_lacking_ranks, efficiency, analysed_share, runs_only, nodes_missing, cores, state,
        gpus, gpu_hours_used, gpu_hours_lost, gpu_efficiency, gpu_band]
      properties:
        job: { $ref: "#/components/schemas/Origin" }
        application:
          { $ref: "#/components/schemas/Name", description: the one with the most core-hours }
        applications: { type: integer }
        status:
          { $ref: "#/components/schemas/Status", description: that of its least finished run }
        runs: { type: integer }
        runs_only: { type: boolean, description: the allocation is not known; the hours are the runs' }
        nodes_missing: { type: boolean, description: then the job has no band }
        cores: { type: [integer, "null"] }
        gpus: { type: [integer, "null"], description: with any, the cores have no band }
        gpu_hours_used: { $ref: "#/components/schemas/Amount", description: 0 if most were not measured }
        gpu_hours_lost: { $ref: "#/components/schemas/Amount", description: likewise }
        gpu_efficiency: { $ref: "#/components/schemas/Efficiency" }
        gpu_band: { $ref: "#/components/schemas/Band" }
        state: { $ref: "#/components/schemas/Name", description: Slurm's }
        efficiency: { $ref: "#/components/schemas/Efficiency", description: the useful share of the hours }
        analysed_share: { $ref: "#/components/schemas/Efficiency", description: in MPI runs }
        runs_lacking_ranks: { type: integer, description: with any, the job has no band }
        run_id: { type: [string, "null"], description: of the run with the most core-hours }
        key: { type: [integer, "null"], description: of that run }
        started_unix_s: { type: number }
        elapsed_s: { $ref: "#/components/schemas/Amount", description: of the job or its runs }
        ranks: { type: [integer, "null"], description: of the largest run }
        nodes: { type: integer }
        parallel: { $ref: "#/components/schemas/Efficiency", description: weighted by core-hours }
        band: { $ref: "#/components/schemas/Band" }
        load_balance: { $ref: "#/components/schemas/Efficiency" }
        communication: { $ref: "#/components/schemas/Efficiency" }
        core_hours: { $ref: "#/components/schemas/Amount" }
        core_hours_lost: { $ref: "#/components/schemas/Amount" }
    Account:
      description: docs/job.md explains the figures. An array has `tasks`, and no keys of one job's.
      type: object
      required: [job, status, runs_only, core_hours, core_hours_lost, efficiency, core_hours_by,
        core_hours_not_analysed, analysed_share, band, verdict, main_loss, advice, sbatch, run_count]
      properties:
        job: { $ref: "#/components/schemas/Origin" }
        status: { $ref: "#/components/schemas/Status", description: partial while nodes are missing }
        runs_only: { type: boolean }
        slurm: { type: [object, "null"], description: as in the first node's record }
        started_unix_s: { type: [number, "null"] }
        elapsed_s: { $ref: "#/components/schemas/Amount" }
        cores: { type: [integer, "null"] }
        nodes: { type: [integer, "null"] }
        cpu_s: { type: [number, "null"] }
        peak_memory_bytes: { type: [number, "null"], description: on the fullest node }
        oom_kills: { type: [integer, "null"] }
        steps: { type: [integer, "null"] }
        program: { $ref: "#/components/schemas/Name", description: of the busiest step }
        per_node: { type: array, description: the 256 busiest }
        run_count: { type: integer }
        runs: { type: array, description: the 20 that lost the most }
        unmeasured: { type: array, description: "the `reason` and number of MPI `runs` without a report" }
        other_starts: { type: integer, description: of a requeued job }
        other_core_hours: { $ref: "#/components/schemas/Amount" }
        tasks:
          type: object
          description: "`count`, `states`, `worst`, and the `min`, `median` and `max` of three figures"
        core_hours: { $ref: "#/components/schemas/Amount" }
        core_hours_lost: { $ref: "#/components/schemas/Amount" }
        core_hours_by:
          type: object
          required: [useful, idle, blocked, load_imbalance, communication, openmp]
          additionalProperties: { $ref: "#/components/schemas/Amount" }
        core_hours_not_analysed: { $ref: "#/components/schemas/Amount", description: part of useful }
        efficiency: { $ref: "#/components/schemas/Efficiency" }
        analysed_share: { $ref: "#/components/schemas/Efficiency" }
        band: { $ref: "#/components/schemas/Band" }
        gpus: { type: integer, description: "only a job with GPUs has these keys; see docs/gpus.md" }
        gpus_unused: { type: integer }
        gpu_hours: { $ref: "#/components/schemas/Amount", description: the sum of the next three }
        gpu_hours_used: { $ref: "#/components/schemas/Amount" }
        gpu_hours_lost: { $ref: "#/components/schemas/Amount" }
        gpu_hours_not_measured: { $ref: "#/components/schemas/Amount" }
        gpus_not_measured_because: { $ref: "#/components/schemas/Name" }
        gpu_efficiency: { $ref: "#/components/schemas/Efficiency", description: of the measured hours }
        gpu_band: { $ref: "#/components/schemas/Band", description: the verdict's; `band` is then null }
        gpu_energy_j: { type: [number, "null"] }
        gpu_peak_memory_bytes: { type: [number, "null"], description: on the fullest GPU }
        per_gpu: { type: array, description: the 64 that lost the most }
        verdict: { type: string }
        main_loss: { type: [object, "null"] }
        advice: { type: array, description: as in a report }
        sbatch: { type: array, items: { type: string }, description: options for the next job }
        url: { $ref: "#/components/schemas/Name" }
    Totals:
      type: object
      required: [jobs, core_hours, core_hours_lost, parallel, efficiency, analysed_share,
        gpu_hours_used, gpu_hours_lost, gpu_efficiency]
      properties:
        gpu_hours_used: { $ref: "#/components/schemas/Amount" }
        gpu_hours_lost: { $ref: "#/components/schemas/Amount" }
        gpu_efficiency: { $ref: "#/components/schemas/Efficiency" }
        gpu_band: { $ref: "#/components/schemas/Band" }
        efficiency: { $ref: "#/components/schemas/Efficiency" }
        analysed_share: { $ref: "#/components/schemas/Efficiency" }
        jobs: { type: integer }
        core_hours: { $ref: "#/components/schemas/Amount" }
        core_hours_lost: { $ref: "#/components/schemas/Amount" }
        parallel: { $ref: "#/components/schemas/Efficiency", description: weighted by core-hours }
        band: { $ref: "#/components/schemas/Band" }
    History:
      type: object
      required: [totals, classes, drop, bin_s, bins, bands]
      properties:
        classes:
          description: The keys are those of `core_hours_by`, and `undivided` for jobs not yet classed.
          type: array
          items: { type: object, required: [key, label, core_hours, share] }
        drop:
          description: With `application`, a lasting drop in its efficiency.
          type: [object, "null"]
          required: [started_unix_s, before, after, changes]
          properties:
            changes:
              type: array
              items:
                required: [kind, text]
                properties: { kind: { enum: [size, mpi, partition, nodes] } }
        totals: { $ref: "#/components/schemas/Totals" }
        bin_s: { type: integer }
        bins:
          description: At most 120, with no gaps. A job counts where it started.
          type: array
          items:
            allOf: [{ $ref: "#/components/schemas/Totals" }]
            required: [start_unix_s]
            properties: { start_unix_s: { type: integer } }
        bands: { $ref: "#/components/schemas/Bands" }
    SlowNode:
      type: object
      required: [host, slow_jobs, compared_jobs, users, applications, slower_by, jobs]
      properties:
        slower_by: { type: number, description: the mean share by which its ranks took longer }
        jobs:
          description: The latest 10 in which it was slow, each with its own `slower_by`.
          type: array
          items: { $ref: "#/components/schemas/Job" }
    Ranking:
      description: By core-hours lost, or GPU-hours lost, the most first.
      type: array
      items:
        allOf: [{ $ref: "#/components/schemas/Totals" }]
        required: [name, share_of_lost]
        properties:
          name: { $ref: "#/components/schemas/Name" }
          share_of_lost: { $ref: "#/components/schemas/Efficiency" }
