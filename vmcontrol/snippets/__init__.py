"""Running an agent's Python inside a desktop, where its pyautogui calls ask us for actions."""
