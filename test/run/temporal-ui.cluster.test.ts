import { describeWithBrowser, launchBrowser } from '../support/browser.js';
import { useCluster } from '../support/cluster.js';
import { eventually } from '../support/eventually.js';
import { unique } from '../support/workloads.js';

describeWithBrowser('in the Temporal UI', () => {
  const cluster = useCluster();
  let browser;
  beforeAll(async () => (browser = await launchBrowser()));
  afterAll(() => browser?.close());

  test('maintainNode is started, explains itself, takes its verdict and releases the node', async () => {
    const node = await cluster.addNode();
    const reason = '<img src=x> `code` **bold** [link](https://example.test)';
    const workflowId = unique('from-the-ui');
    const page = await browser.newPage({ viewport: { width: 1400, height: 1000 } });
    page.setDefaultTimeout(60_000);
    const type = async (editor, value) => {
      await editor.fill(JSON.stringify(value));
      await editor.blur();
    };

    const form = new URLSearchParams({ workflowId, taskQueue: cluster.taskQueue, workflowType: 'maintainNode' });
    await page.goto(`${cluster.sandbox.uiUrl}/namespaces/default/workflows/start-workflow?${form}`);
    await type(page.locator('.cm-content').first(), { node, reason });
    await page.getByTestId('start-workflow-button').click();
    const run = cluster.run(workflowId);
    const { runId } = await run.inPhase('burning-in');

    const query = `HauloutNode = "${node}" AND HauloutPhase = "burning-in"`;
    await eventually(async () => (await cluster.temporal.workflow.count(query)).count === 1);
    const runPage = `${cluster.sandbox.uiUrl}/namespaces/default/workflows/${workflowId}/${runId}`;
    await page.goto(`${runPage}/user-metadata`);
    const details = await eventually(async () => {
      const texts = await Promise.all(page.frames().map((frame) => frame.locator('body').innerText()));
      return texts.find((text) => text.includes('is in the phase'));
    });
    expect(details).toContain(`Reason: ${reason}`);
    expect(details).toContain('Send the signal burnInCompleted with {"passed":true}');

    await page.goto(runPage);
    await page.getByText(`Uncordon ${node}`).first().waitFor();
    await page.getByRole('button', { name: 'More Actions' }).click();
    await page.getByRole('menuitem', { name: /Send a Signal/ }).click();
    const dialog = page.locator('dialog[open]');
    await dialog.getByTestId('signal-select-button').click();
    await dialog.getByText('The verdict of the burn-in').click();
    await type(dialog.locator('.cm-content').first(), { passed: true });
    await dialog.getByTestId('confirm-modal-button').click();

    await page.getByTestId('workflow-status').filter({ hasText: 'Completed' }).first().waitFor();
    expect(await cluster.gate(node)).toMatchObject({ held: false, verified: expect.stringMatching(/^temporal@/) });
  });
});
