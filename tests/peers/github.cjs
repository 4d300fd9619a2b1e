// A stand-in for GitHub's GraphQL API, on the Unix socket named by the argument. It validates and
// executes each request against GitHub's published schema. A request's token is the path of the
// JSON file that holds that test's state.
const fs = require("node:fs");
const http = require("node:http");
const { buildSchema, graphqlSync, getNamedType } = require("graphql");

const schemaFile = `${process.env.NODE_PATH}/@octokit/graphql-schema/schema.graphql`;
const schema = buildSchema(fs.readFileSync(schemaFile, "utf8"), { assumeValid: true });

function fieldResolver(source, args, _context, info) {
  const field = source[info.fieldName];
  const value = typeof field === "function" ? field(args) : field;
  if (!Array.isArray(value) || !getNamedType(info.returnType).name.endsWith("Connection")) return value;
  const size = args.first ?? args.last;
  if (!(size <= 100)) throw new Error("a page holds at most 100 items");
  const start = args.last ? Math.max(0, value.length - size) : Number(args.after ?? 0);
  const pageInfo = { hasNextPage: start + size < value.length, endCursor: String(start + size) };
  return { nodes: value.slice(start, start + size), pageInfo, totalCount: value.length };
}

// `state.denied` lists what the token may not read. A fine-grained one is denied "CheckRun" and
// "CheckSuite": each such node is null, beside an error.
function unlessDenied(state, type, value) {
  return state.denied?.includes(type) ? Object.assign(new Error("Resource not accessible by personal access token"), { type: "FORBIDDEN" }) : value;
}

function pullRequest(state, pull) {
  const words = pull.checks.map((it) => it.conclusion ?? it.state ?? "PENDING");
  const summary = ["FAILURE", "PENDING"].find((it) => words.includes(it)) ?? "SUCCESS";
  const rollup = { state: summary, contexts: pull.checks.map((it) => unlessDenied(state, it.__typename, it)) };
  const commit = {
    oid: pull.headRefOid,
    committedDate: pull.committedDate,
    checkSuites: pull.suites.map((it) => unlessDenied(state, "CheckSuite", it)),
    statusCheckRollup: pull.checks.length ? unlessDenied(state, "StatusCheckRollup", rollup) : null,
  };
  const earlier = (pull.earlierCommits ?? []).map((oid) => ({ commit: { oid } }));
  return { ...pull, commits: [...earlier, { commit }], latestOpinionatedReviews: pull.reviews };
}

// `state.others` are further pull requests, newest first, and `state.parents` says what each fork is of.
function repository(state, name) {
  const all = [...(state.others ?? []), state.pull].filter((it) => it.url.includes(`/${name}/pull/`));
  const parent = state.parents?.[name];
  return {
    sshUrl: `git@github.com:${name}.git`,
    ...state.repository,
    parent: () => parent && repository(state, parent),
    pullRequest: ({ number }) => pullRequest(state, all.find((it) => it.number === number) ?? fail("Could not resolve to a PullRequest")),
    pullRequests: ({ headRefName }) => all.filter((it) => it.headRefName === headRefName).map((it) => pullRequest(state, it)),
  };
}

// Every rule on the base narrows the repository's own choice of methods.
function checkMethod({ repository, pull }, method) {
  const { refUpdateRule, rules = [] } = pull.baseRef ?? {};
  const isLinear = refUpdateRule?.requiresLinearHistory || rules.some((it) => it.type === "REQUIRED_LINEAR_HISTORY");
  const setting = { MERGE: "mergeCommitAllowed", SQUASH: "squashMergeAllowed", REBASE: "rebaseMergeAllowed" }[method];
  const isListed = rules.every((it) => it.parameters?.allowedMergeMethods?.includes(method) ?? true);
  if (!repository[setting] || !isListed || (isLinear && method === "MERGE")) fail(`${method} is not allowed on this branch`);
}

function root(state) {
  const { pull } = state;
  const find = (list, id) => list.find((it) => it.id === id) ?? fail(`Could not resolve to a node with the id ${id}`);
  const change = (name, id, list, edit) => {
    if (state.refuse.includes(`${name} ${id}`)) fail("Resource not accessible");
    const node = find(list, id);
    edit(node);
    state.changes.push(`${name} ${id}`);
    return node;
  };
  const author = { __typename: "User", login: "me" };
  return {
    viewer: author,
    node: ({ id }) => ({ __typename: "PullRequestReviewThread", ...find(pull.reviewThreads, id) }),
    repository: ({ owner, name }) => repository(state, `${owner}/${name}`),
    createPullRequest: ({ input }) => {
      state.changes.push(input);
      return { pullRequest: { id: "PR_8", url: "https://github.com/acme/app/pull/8" } };
    },
    addPullRequestReviewThreadReply: ({ input }) => {
      const comment = { id: `C_${state.changes.length}`, body: input.body, isMinimized: false, createdAt: new Date().toISOString(), author };
      change("reply", input.pullRequestReviewThreadId, pull.reviewThreads, (it) => it.comments.push(comment));
      return { comment };
    },
    resolveReviewThread: ({ input }) => ({ thread: change("resolve", input.threadId, pull.reviewThreads, (it) => (it.isResolved = true)) }),
    minimizeComment: ({ input }) => ({
      minimizedComment: { __typename: "IssueComment", ...change("minimize", input.subjectId, pull.comments, (it) => (it.isMinimized = true)) },
    }),
    dismissPullRequestReview: ({ input }) => ({
      pullRequestReview: change("dismiss", input.pullRequestReviewId, pull.reviews, (it) => (it.state = "DISMISSED")),
    }),
    ...Object.fromEntries(
      ["mergePullRequest", "enablePullRequestAutoMerge", "enqueuePullRequest"].map((name) => [
        name,
        ({ input }) => {
          if (input.expectedHeadOid !== pull.headRefOid) fail("Head branch was modified");
          if (name === "enablePullRequestAutoMerge" && !state.repository.autoMergeAllowed) fail("Auto merge is not allowed");
          if (!pull.isMergeQueueEnabled) checkMethod(state, input.mergeMethod);
          change(`${name}:${input.mergeMethod ?? ""}`, input.pullRequestId, [pull], () => {});
          // The head is compared only now. What is merged later is whatever the head is then.
          if (name === "enablePullRequestAutoMerge") pull.autoMergeRequest = {};
          return { mergeQueueEntry: { id: "Q" } };
        },
      ]),
    ),
  };
}

function fail(message) {
  throw new Error(message);
}

// `state.script[N]` disturbs request N: `set` changes the pull request first, `body` is merged into
// the answer, and `status` and `headers` are sent with it.
function answer(state, host, { query, variables }) {
  const { set, body, status = 200, headers } = state.script[state.requests.length] ?? {};
  state.requests.push({ host, query, at: Date.now() });
  Object.assign(state.pull, set);
  if (state.pull.autoMergeRequest && set?.mergeStateStatus === "CLEAN") {
    state.changes.push(`merged ${state.pull.headRefOid}`);
    state.pull.state = "MERGED";
  }
  const rootValue = root(state);
  const result = status === 403 ? {} : graphqlSync({ schema, source: query, variableValues: variables, rootValue, fieldResolver });
  const errors = result.errors?.map((it) => ({ type: it.originalError?.type, ...it.toJSON() }));
  return { status, headers, result: { ...result, errors, ...body } };
}

// The one REST call: the workflow runs for a commit, at an enterprise server's address.
function listRuns({ runs }, url) {
  const { pathname, searchParams } = new URL(url, "http://github.invalid");
  if (!runs || pathname !== "/api/v3/repos/acme/app/actions/runs") return { status: 404, result: { message: "Not Found" } };
  return { status: 200, result: { workflow_runs: runs.filter((it) => it.head_sha === searchParams.get("head_sha")) } };
}

const server = http.createServer(async (request, response) => {
  const file = request.headers.authorization.split(" ")[1];
  const body = Buffer.concat(await request.toArray()).toString();
  const state = JSON.parse(fs.readFileSync(file, "utf8"));
  const { status, headers, result } = body ? answer(state, request.headers.host, JSON.parse(body)) : listRuns(state, request.url);
  fs.writeFileSync(file, JSON.stringify(state));
  response.writeHead(status, { "content-type": "application/json; charset=utf-8", ...headers });
  response.end(JSON.stringify(result));
});
server.listen(process.argv[2], () => console.log("listening"));
process.stdin.resume().on("end", () => {
  fs.rmSync(require("node:path").dirname(process.argv[2]), { recursive: true });
  process.exit();
});
