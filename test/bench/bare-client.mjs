// Fetches and parses the given lists concurrently, page by page. Its run time is the baseline for a command's.
import { Agent, get } from 'node:https';
import { json } from 'node:stream/consumers';

/** The `limit` that the commands also use after the first page of a list. */
const PAGE_ITEMS = 1000;

const { server, ca, token, lists } = JSON.parse(process.argv[2]);
const agent = new Agent({ keepAlive: true, ca });

await Promise.all(
  lists.map(async ({ url, accept }) => {
    const [pageUrl, headers] = [new URL(url, server), { accept, authorization: `Bearer ${token}` }];
    for (;;) {
      const response = await new Promise((resolve) => get(pageUrl, { agent, headers }, resolve));
      // A kind that the cluster does not serve.
      if (response.statusCode === 404) return response.resume();
      const { metadata } = await json(response);
      if (!metadata?.continue) return;
      pageUrl.searchParams.set('continue', metadata.continue);
      pageUrl.searchParams.set('limit', PAGE_ITEMS);
    }
  }),
);
