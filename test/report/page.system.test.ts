import { pageOf } from '../../core/report/page.js';
import { reportOfRecord } from '../../core/report/run.js';
import { describeWithBrowser, launchBrowser } from '../support/browser.js';
import { MARKUP, sampleRecord } from '../support/records.js';

describeWithBrowser('the HTML report', () => {
  let browser;
  beforeAll(async () => (browser = await launchBrowser()));
  afterAll(() => browser?.close());

  /** The page's own Content-Security-Policy is off, so that only the escaping is tested. */
  async function open(record, width = 1100) {
    const page = await browser.newPage({ viewport: { width, height: 800 }, bypassCSP: true });
    await page.setContent(pageOf(reportOfRecord(record), '2026-01-05T10:00:00.000Z'));
    return page;
  }

  test('shows markup in a reason, a log and a label as text, and refers to nothing outside', async () => {
    const steps = [{ ...sampleRecord().steps[0], details: { [MARKUP]: MARKUP } }];
    const page = await open(sampleRecord({ reason: MARKUP, by: MARKUP, message: MARKUP, notes: [MARKUP], steps }));
    expect(await page.locator('.reason').innerText()).toBe(MARKUP);
    expect(await page.locator('pre').innerText()).toContain(`ok\n${MARKUP}\n\\u001b[2J`);
    expect(await page.locator('script, img, b, link, [src], [href]:not([href^="#"])').count()).toBe(0);
    expect(await page.title()).toBe('worker-7: failed (Haulout)');
  });

  test('draws each phase to scale, and links a check to its evidence', async () => {
    const page = await open(sampleRecord());
    const row = page.locator('.timeline tr', { hasText: 'working' });
    const bar = await row.locator('.bar').boundingBox();
    const track = await row.locator('.track div').boundingBox();
    expect((bar.x - track.x) / track.width).toBeCloseTo(6 / 58);
    expect(bar.width / track.width).toBeCloseTo(35 / 58);
    await page.getByRole('link', { name: 'job' }).click();
    expect(await page.locator(':target').innerText()).toContain('testing bank 0');
  });

  test('draws a run that is still going up to now', async () => {
    const page = await open(
      sampleRecord({ phase: 'burning-in', error: undefined, phases: sampleRecord().phases.slice(0, -1) }),
    );
    expect(await page.locator('.timeline tr', { hasText: 'burning-in' }).innerText()).toContain('18m 58s so far');
  });

  test('fits a phone, long log lines included', async () => {
    const page = await open(sampleRecord(), 390);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(390);
  });
});
